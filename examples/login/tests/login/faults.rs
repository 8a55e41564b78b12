//! Clients that misbehave. Each gets its outcome, and leaves no entity, socket or claim behind.

use std::io::Write;

use login::{MAX_PACKET, Notice, Reason, Request};
use socket2::{Domain, Socket, Type};

use crate::harness::{Client, Server, frame, login};

#[test]
fn a_wrong_password_is_refused_and_never_stored_or_logged() {
    let mut server = Server::start("--log trace");
    drop(server.player("ann"));
    server.await_only(0);
    server.request_login("ann", "a guess").is_dismissed(Reason::WrongPassword);
    server.await_only(0);
    server.player("ann");
    server.quit();

    let database = rusqlite::Connection::open(server.path("login.db")).unwrap();
    let hash: String = database.query_row("SELECT hash FROM accounts", [], |r| r.get(0)).unwrap();
    assert!(hash.starts_with("$argon2id$v=19$m=8,"), "{hash}");
    let log = server.read("logs/server.log");
    assert!(log.contains("the password is wrong"));
    assert!(!log.contains("secret") && !log.contains("a guess"));
}

#[test]
fn a_second_login_is_refused_and_the_first_plays_on() {
    let mut server = Server::start("");
    let mut first = server.player("ann");
    for _ in 0..2 {
        server.request_login("ann", "secret").is_dismissed(Reason::AlreadyOnline);
        server.await_only(1);
    }
    first.status(|_| true);
    drop(first);
    server.await_only(0);
}

#[test]
fn of_many_logins_at_once_to_a_new_account_one_wins() {
    let mut server = Server::start("");
    let mut rivals: Vec<_> = (0..10).map(|_| server.request_login("ann", "secret")).collect();
    let verdict = |notice| match notice {
        Notice::Welcome(..) => Some(1),
        Notice::Goodbye(Reason::AlreadyOnline) => Some(0),
        _ => None,
    };
    assert_eq!(rivals.iter_mut().map(|rival| rival.expect(verdict)).sum::<u32>(), 1);
    server.await_only(1);
}

#[test]
fn bad_packets_end_only_their_own_connection() {
    let mut server = Server::start("");
    let mut bystander = server.player("bob");
    let just_too_long = (MAX_PACKET as u16 + 1).to_le_bytes().to_vec();
    let anywhere = [
        (vec![0, 0], Reason::Malformed),
        (vec![1, 0, 99], Reason::Malformed),
        // A `Look` with a byte to spare, a name that is cut short, and one that is not UTF-8.
        (vec![2, 0, 2, 0], Reason::Malformed),
        (vec![3, 0, 0, 50, b'a'], Reason::Malformed),
        (vec![5, 0, 0, 1, 0xff, 1, b'a'], Reason::Malformed),
        (just_too_long, Reason::Oversized),
        (frame(login("ann", &"x".repeat(5000))), Reason::Oversized),
    ];
    let before_login = [
        (frame(Request::Look), Reason::OutOfTurn),
        (frame(login("ann", "secret")).repeat(2), Reason::OutOfTurn),
        (frame(login("", "secret")), Reason::BadCredentials),
        (frame(login("ann\n", "secret")), Reason::BadCredentials),
        (frame(login("ann", "")), Reason::BadCredentials),
    ];
    let after_login = [(frame(login("cat", "secret")), Reason::OutOfTurn)];
    for (is_player, cases) in [(false, &before_login[..]), (true, &after_login)] {
        for (bytes, reason) in anywhere.iter().chain(cases) {
            let mut client = if is_player { server.player("ann") } else { server.connect() };
            client.stream.write_all(bytes).unwrap();
            client.is_dismissed(*reason);
            server.await_only(1);
        }
    }
    bystander.status(|_| true);
}

#[test]
fn a_client_that_never_reads_is_dropped() {
    let mut server = Server::start("");
    let mut bystander = server.player("bob");
    // A small window, so that the kernel soon stops taking the answers.
    let socket = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
    socket.set_recv_buffer_size(1024).unwrap();
    socket.connect(&server.address.into()).unwrap();
    let mut deaf = Client::over(socket.into());
    deaf.send(login("ann", "secret"));
    server.await_only(2);
    deaf.stream.write_all(&frame(Request::Look).repeat(10_000)).unwrap();
    server.await_log("does not read");
    server.await_only(1);
    bystander.status(|_| true);
}

#[test]
fn a_disconnect_at_any_byte_of_a_login_leaves_nothing() {
    let mut server = Server::start("");
    let request = frame(login("ann", "secret"));
    let clients: Vec<_> = (0..=request.len()).map(|_| server.connect()).collect();
    server.await_reply("status", &format!("sockets {} ", clients.len()));
    for (sent, mut client) in clients.into_iter().enumerate() {
        client.stream.write_all(&request[..sent]).unwrap();
    }
    server.await_only(0);
    server.player("ann");
}

#[test]
fn a_disconnect_while_the_database_is_busy_leaves_nothing_and_stalls_no_step() {
    let mut server = Server::start("--log debug --max-players 1");
    let database = rusqlite::Connection::open(server.path("login.db")).unwrap();
    database.execute_batch("BEGIN IMMEDIATE").unwrap();
    let impatient = server.request_login("ann", "secret");
    server.await_log("admitted");
    drop(impatient);
    server.await_only(0);

    // This one takes the freed entity slot, and must not get the answer meant for the first.
    let mut idle = server.connect();
    server.await_reply("status", "sockets 1 ");
    database.execute_batch("COMMIT").unwrap();
    let _ann = server.player("ann");
    idle.send(Request::Look);
    idle.is_dismissed(Reason::OutOfTurn);
    server.await_only(1);
}

#[test]
fn a_damaged_account_is_refused_and_the_server_goes_on() {
    let mut server = Server::start("");
    drop((server.player("ann"), server.player("bob")));
    server.quit();
    let database = rusqlite::Connection::open(server.path("login.db")).unwrap();
    let damage =
        "UPDATE accounts SET hash = 'x' WHERE name = 'ann'; UPDATE profiles SET kills = -1";
    database.execute_batch(damage).unwrap();
    server.restart();
    for name in ["ann", "bob"] {
        server.request_login(name, "secret").is_dismissed(Reason::ServerFault);
        server.await_only(0);
    }
    server.player("cat");
}

#[test]
fn a_silent_connection_times_out() {
    let mut server = Server::start("--login-seconds 1");
    server.connect().is_dismissed(Reason::NoLogin);
    server.await_only(0);
}

#[test]
fn a_connection_past_the_limit_is_refused() {
    let mut server = Server::start("--max-connections 1");
    let _ann = server.player("ann");
    server.connect().is_dismissed(Reason::Full);
    server.await_only(1);
}
