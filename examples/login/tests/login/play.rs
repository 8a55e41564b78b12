//! Clients that behave.

use std::{io::Write, process::Command};

use login::{Intent, Notice, Profile, Reason, Request};

use crate::harness::{Server, frame, login, wait_until, wolves};

#[test]
fn the_queue_admits_in_order_and_forgets_those_who_leave() {
    let mut server = Server::start("--max-players 1");
    let seated = server.player("ann");
    let [leaver, mut next, mut last] = [("bob", 1), ("cat", 2), ("dan", 3)].map(|(name, place)| {
        let mut client = server.request_login(name, "secret");
        server.await_reply("status", &format!("queued {place} "));
        if place == 3 {
            client.await_notice(Notice::Queued { place });
        }
        client
    });
    drop(leaver);
    server.await_reply("status", "entities 3 monsters 0 sockets 3 queued 2 players 1");
    drop(seated);
    next.welcome();
    server.await_reply("status", "sockets 2 queued 1 players 1");
    drop(next);
    last.welcome();
    server.await_only(1);
}

#[test]
fn a_login_may_arrive_in_pieces() {
    let mut server = Server::start("");
    let mut client = server.connect();
    for piece in frame(login("ann", "secret")).chunks(1) {
        client.stream.write_all(piece).unwrap();
        // The reply takes a step, so the pieces reach the server apart.
        server.ask("status");
    }
    client.welcome();
}

#[test]
fn a_player_fights_dies_and_respawns_and_its_profile_survives_a_restart() {
    let mut server = Server::start_with(&wolves(1, 1, 0), "");
    let mut ann = server.player("ann");
    ann.send(Request::Act(Intent { walk: [0, 0], attack: true }));
    ann.await_notice(Notice::Killed);
    ann.send(Request::Act(Intent::default()));

    std::fs::write(server.path("monsters.ron"), wolves(1, 1, 1000)).unwrap();
    ann.await_notice(Notice::Died);
    let grave = ann.status(|status| status.health == 0).position;
    server.quit();
    ann.is_dismissed(Reason::ShuttingDown);

    std::fs::write(server.path("monsters.ron"), wolves(0, 1, 0)).unwrap();
    server.restart();
    server.request_login("ann", "a guess").is_dismissed(Reason::WrongPassword);
    let mut ann = server.request_login("ann", "secret");
    let (profile, status) = ann.welcome();
    assert!(matches!(profile, Profile { logins: 2, kills: 1.., deaths: 1 }), "{profile:?}");
    assert_eq!((status.position, status.health), (grave, 0));
    ann.send(Request::Respawn);
    ann.await_notice(Notice::Respawned);
    assert_eq!(ann.status(|_| true).health, 100);
}

#[test]
fn a_walk_is_kept_over_a_logout_a_signal_and_a_crash() {
    let mut server = Server::start("");
    let mut ann = server.request_login("ann", "secret");
    let [x, y] = ann.welcome().1.position;
    ann.send(Request::Act(Intent { walk: [if x < 500.0 { 1 } else { -1 }, 0], attack: false }));
    ann.status(|status| status.position[0] != x);
    drop(ann);
    server.await_only(0);

    let database = rusqlite::Connection::open(server.path("login.db")).unwrap();
    let saved = || database.query_row("SELECT x FROM profiles", [], |row| row.get::<_, f32>(0));
    wait_until("the logout's save", || saved().is_ok_and(|saved| saved != x));
    server.process.kill().unwrap();
    server.process.wait().unwrap();
    server.restart();
    let mut ann = server.request_login("ann", "secret");
    assert_eq!(ann.welcome().1.position, [saved().unwrap(), y]);

    let signal = format!("kill -TERM {}", server.process.id());
    assert!(Command::new("sh").args(["-c", &signal]).status().unwrap().success());
    ann.is_dismissed(Reason::ShuttingDown);
    assert!(server.process.wait().unwrap().success());
    server.restart();
    assert_eq!(server.request_login("ann", "secret").welcome().0.logins, 3);
}

#[test]
fn a_player_is_saved_while_it_stays() {
    let server = Server::start("--autosave-seconds 1");
    let _ann = server.player("ann");
    let database = rusqlite::Connection::open(server.path("login.db")).unwrap();
    let logins = || database.query_row("SELECT logins FROM profiles", [], |row| row.get(0));
    wait_until("the autosave", || logins() == Ok(1));
}
