//! Running the server: monsters, logs, the demo and the command line.

use std::{
    fs,
    path::Path,
    process::{Command, Output},
};

use login::{Intent, Reason, Request};

use crate::harness::{PROGRAM, Server, folder_with, login, wolves};

/// Runs it after the shell command `first`, with `folder` as its working and temporary folder.
fn run(folder: &Path, first: &str, arguments: &str) -> (Option<i32>, String, String) {
    let mut command = Command::new("sh");
    command.args(["-c", &format!("{first}\nexec \"$0\" {arguments}"), PROGRAM]);
    let Output { status, stdout, stderr } =
        command.current_dir(folder).env("TMPDIR", folder).output().unwrap();
    (status.code(), String::from_utf8(stdout).unwrap(), String::from_utf8(stderr).unwrap())
}

fn figure(report: &str, name: &str) -> u64 {
    let found = report.split_whitespace().skip_while(|word| *word != name).nth(1);
    found.unwrap_or_else(|| panic!("no {name} in {report}")).parse().unwrap()
}

/// The demo lasts a fixed time, so a starved machine gets a longer one.
fn demo_until(folder: &Path, first: &str, flags: &str, done: impl Fn(&str) -> bool) {
    let mut printed = Default::default();
    for seconds in [2, 8, 32] {
        printed = run(folder, first, &format!("demo {flags} --seconds {seconds}"));
        let (code, report, _) = &printed;
        let mut errors = report.lines().filter(|line| line.starts_with("error: "));
        assert!(errors.all(|line| line.contains("time ran out")), "{printed:?}");
        assert!(report.contains("leaked entities 0\n"), "{printed:?}");
        if *code == Some(0) && done(report) {
            return;
        }
    }
    panic!("{printed:?}");
}

#[test]
fn the_monsters_file_reloads_live_and_a_broken_one_changes_nothing() {
    let mut server = Server::start_with(&wolves(3, 10, 0), "");
    let file = server.path("monsters.ron");
    server.await_reply("monsters", "Wolf 3");
    let mut ann = server.player("ann");

    fs::write(&file, wolves(9, 10, 0).replace("damage", "damge")).unwrap();
    server.await_log("damge");
    assert_eq!(server.ask("monsters"), "Wolf 3");

    // No wolf is new, so the bites show that living ones follow the file.
    fs::write(&file, wolves(3, 10, 1)).unwrap();
    ann.status(|status| status.health < 100);
    drop(ann);

    fs::write(server.path("draft"), wolves(5, 10, 0).replace("Wolf", "Bear")).unwrap();
    fs::rename(server.path("draft"), &file).unwrap();
    server.await_reply("status", "entities 5 monsters 5 ");
    assert_eq!(server.ask("monsters"), "Bear 5");
    fs::write(&file, wolves(5, 0, 0)).unwrap();
    server.await_log("Wolf has a Herd, but needs");
    server.await_only(0);
}

#[test]
fn one_system_can_be_made_louder_or_quieter_while_the_server_runs() {
    let mut server = Server::start("");
    let mut visit = |command: &str, name: &str, walk: i8| {
        assert_eq!(server.ask(command), "ok");
        let mut client = server.player(name);
        client.send(Request::Act(Intent { walk: [walk, 0], attack: false }));
        // The dismissal proves that the packet before was read.
        client.send(login(name, "again"));
        client.is_dismissed(Reason::OutOfTurn);
        server.await_only(0);
    };
    visit("log info", "ann", 11);
    visit("log input trace", "bob", 22);
    visit("log welcome off", "cat", 33);
    visit("log info", "dan", 44);
    assert!(server.ask("log inptu trace").contains("not a system; there are reload, greet"));
    assert!(server.ask("log input loud").contains("`loud` is not one of"));
    assert!(server.ask("dance").starts_with("commands:"));
    server.quit();

    for log in [server.read("logs/server.log"), server.read("console")] {
        let has = |parts: [&str; 2]| log.lines().any(|l| parts.iter().all(|part| l.contains(part)));
        let names = ["ann", "bob", "cat", "dan"];
        let traced = ["[11,", "[22,", "[33,", "[44,"].map(|walk| has(["TRACE", walk]));
        assert_eq!(traced, [false, true, true, false], "{log}");
        assert_eq!(names.map(|name| has(["logged in", name])), [true, true, false, true]);
        assert_eq!(names.map(|name| has(["disconnected", name])), [true; 4]);
        assert!(!log.contains("DEBUG"), "{log}");
    }
}

#[test]
fn log_files_rotate_and_the_oldest_go() {
    let mut server = Server::start("--log-kib 1");
    for round in 0..2 {
        let names = (0..30).map(|number| format!("guest-{round}-{number}"));
        let mut guests: Vec<_> = names.map(|name| server.request_login(&name, "x")).collect();
        guests.iter_mut().for_each(|guest| _ = guest.welcome());
    }
    server.await_only(0);
    server.quit();
    let files = fs::read_dir(server.path("logs")).unwrap().map(|file| file.unwrap().path());
    let texts: Vec<_> = files.map(|path| fs::read_to_string(path).unwrap()).collect();
    assert_eq!(texts.len(), 5);
    assert!(texts.iter().all(|text| text.len() < 2048 && text.ends_with('\n')));
    assert!(server.read("console").contains("guest-0-0") && !texts.concat().contains("guest-0-0"));
}

#[test]
fn robots_walk_fight_die_and_respawn() {
    for (damage, expected) in [(0, ["moves", "kills"]), (100, ["deaths", "respawns"])] {
        let folder = folder_with(&wolves(20, 1, damage));
        demo_until(folder.path(), "", "--robots 20 --data .", |report| {
            assert!(report.ends_with("online 20 errors 0\n"), "{report}");
            expected.iter().all(|name| figure(report, name) > 0)
        });
    }
}

#[test]
fn the_demo_raises_its_soft_file_limit_and_leaves_no_file() {
    let folder = tempfile::tempdir().unwrap();
    demo_until(folder.path(), "ulimit -Sn 50", "--robots 100", |report| {
        report.ends_with("online 100 errors 0\n") && report.contains(" p99 ")
    });
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
}

#[test]
fn robots_report_their_errors() {
    let mut server = Server::start("");
    drop(server.player("robot-1"));
    let arguments = format!("robots --robots 1 --seconds 600 --address {}", server.address);
    let (code, report, _) = run(&server.path(""), "", &arguments);
    assert!(report.starts_with("error: 1 robots: the password is wrong\n"), "{report}");
    assert!(code == Some(1) && report.ends_with("online 0 errors 1\n"), "{report}");
    server.await_only(0);
}

#[test]
fn what_cannot_run_says_why() {
    let server = Server::start("");
    let serve =
        |rest: &str| format!("serve --max-connections 9 --address 127.0.0.1:0 --data {rest}");
    let taken = format!("serve --max-connections 9 --data new --address {}", server.address);
    for (first, arguments, code, message) in [
        ("ulimit -n 256", "demo --robots 10000", 1, "--nofile=10128"),
        ("ulimit -n 256", "demo --robots 10000", 1, "or pass --robots 128"),
        ("", &serve("."), 1, "another server is using"),
        ("", &taken, 1, "cannot listen on"),
        ("", &serve("login.db"), 1, "cannot use the folder login.db"),
        ("mkdir a; seq 999 >a/login.db", &serve("a"), 1, "cannot open the database a/login.db"),
        ("mkdir b; echo '{ 7' >b/monsters.ron", &serve("b"), 1, "b/monsters.ron:2:1: expected"),
        ("", "", 2, "begin with a command"),
        ("", "dance", 2, "`dance` is not serve"),
        ("", "serve", 2, "needs --data"),
        ("", "demo --robots 0", 2, "--robots takes a whole number from 1"),
        ("", "demo --robots --seconds 1", 2, "--robots needs a value"),
        ("", "demo --seconds 1 --seconds 2", 2, "more than once"),
        ("", "demo --log loud", 2, "--log: `loud` is not one of"),
        ("", "demo --robts 5", 2, "unknown argument `--robts`"),
        ("", "robots --address nowhere", 2, "not an IP and a port"),
    ] {
        let (exit, printed, complaint) = run(&server.path(""), first, arguments);
        assert_eq!((exit, &*printed), (Some(code), ""), "{arguments}: {complaint}");
        assert!(complaint.contains(message), "{arguments}: {complaint}");
    }
}
