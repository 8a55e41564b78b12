//! A server process with a folder of its own, and a client that blocks.

use std::{
    fs,
    io::{BufRead, BufReader, ErrorKind, Read, Write},
    net::{SocketAddr, TcpStream},
    path::PathBuf,
    process::{Child, ChildStdout, Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use login::{Credentials, Notice, Packet, Profile, Reason, Request, Status};
use tempfile::TempDir;

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_login");
/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(150);

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !holds() {
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        thread::sleep(Duration::from_millis(10));
    }
}

/// A monsters' file with one kind, which finds a player anywhere and reaches it in a step.
pub fn wolves(herd: u16, health: u32, damage: u32) -> String {
    let monster = format!("Monster(speed: 60000, sight: 2000, damage: {damage})");
    format!(r#"{{ "Wolf": (components: [Herd({herd}), Health({health}), {monster}]) }}"#)
}

pub fn folder_with(monsters: &str) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("monsters.ron"), monsters).unwrap();
    folder
}

pub struct Server {
    pub process: Child,
    replies: BufReader<ChildStdout>,
    pub address: SocketAddr,
    folder: TempDir,
}

impl Server {
    /// With no monsters.
    pub fn start(flags: &str) -> Self {
        Self::start_with(&wolves(0, 1, 0), flags)
    }

    pub fn start_with(monsters: &str, flags: &str) -> Self {
        let folder = folder_with(monsters);
        let (process, replies, address) = Self::launch(&folder, flags);
        Self { process, replies, address, folder }
    }

    /// Once the process has ended.
    pub fn restart(&mut self) {
        (self.process, self.replies, self.address) = Self::launch(&self.folder, "");
    }

    fn launch(folder: &TempDir, flags: &str) -> (Child, BufReader<ChildStdout>, SocketAddr) {
        let mut command = Command::new(PROGRAM);
        command.args(["serve", "--address", "127.0.0.1:0", "--data"]).arg(folder.path());
        for usual in [["--hash-kib", "8"], ["--login-seconds", "3600"], ["--max-connections", "99"]]
        {
            command.args(usual.iter().filter(|_| !flags.contains(usual[0])));
        }
        let console = fs::File::create(folder.path().join("console")).unwrap();
        command.args(flags.split_whitespace()).stderr(console);
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut replies = BufReader::new(process.stdout.take().unwrap());
        let mut line = String::new();
        replies.read_line(&mut line).unwrap();
        let Some(address) = line.trim().strip_prefix("listening on ") else {
            panic!("{:?}: {:?}", process.wait(), fs::read_to_string(folder.path().join("console")));
        };
        (process, replies, address.parse().unwrap())
    }

    pub fn path(&self, file: &str) -> PathBuf {
        self.folder.path().join(file)
    }

    pub fn read(&self, file: &str) -> String {
        fs::read_to_string(self.path(file)).unwrap_or_default()
    }

    #[track_caller]
    pub fn await_log(&self, text: &str) {
        wait_until(text, || self.read("logs/server.log").contains(text));
    }

    pub fn ask(&mut self, command: &str) -> String {
        writeln!(self.process.stdin.as_ref().unwrap(), "{command}").unwrap();
        let mut line = String::new();
        assert_ne!(self.replies.read_line(&mut line).unwrap(), 0, "{}", self.read("console"));
        line.trim().into()
    }

    #[track_caller]
    pub fn await_reply(&mut self, command: &str, text: &str) {
        wait_until(text, || self.ask(command).contains(text));
    }

    /// Waits until these players are all that the world, the sockets and the claims hold.
    #[track_caller]
    pub fn await_only(&mut self, players: usize) {
        let n = players;
        let status =
            format!("entities {n} monsters 0 sockets {n} queued 0 players {n} accounts {n}");
        self.await_reply("status", &status);
    }

    pub fn quit(&mut self) {
        self.ask("quit");
        assert!(self.process.wait().unwrap().success(), "{}", self.read("console"));
    }

    pub fn connect(&self) -> Client {
        Client::over(TcpStream::connect(self.address).unwrap())
    }

    /// Sends the request, and reads no answer.
    pub fn request_login(&self, name: &str, password: &str) -> Client {
        let mut client = self.connect();
        client.send(login(name, password));
        client
    }

    pub fn player(&self, name: &str) -> Client {
        let mut client = self.request_login(name, "secret");
        client.welcome();
        client
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

pub fn login(name: &str, password: &str) -> Request {
    Request::Login(Credentials { name: name.into(), password: password.into() })
}

pub fn frame(request: Request) -> Vec<u8> {
    let mut bytes = Vec::new();
    request.encode(&mut bytes);
    bytes
}

pub struct Client {
    pub stream: TcpStream,
    received: Vec<u8>,
}

impl Client {
    pub fn over(stream: TcpStream) -> Self {
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream.set_nodelay(true).unwrap();
        Self { stream, received: Vec::new() }
    }

    pub fn send(&mut self, request: Request) {
        self.stream.write_all(&frame(request)).unwrap();
    }

    /// `None` once the server has closed the connection.
    fn next(&mut self) -> Option<Notice> {
        loop {
            if let Some(notice) = Notice::decode(&mut self.received) {
                return Some(notice.unwrap());
            }
            let mut bytes = [0; 512];
            match self.stream.read(&mut bytes) {
                Ok(0) => return None,
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                read => self.received.extend(&bytes[..read.unwrap()]),
            }
        }
    }

    /// Skips notices until `pick` takes one.
    #[track_caller]
    pub fn expect<T>(&mut self, mut pick: impl FnMut(Notice) -> Option<T>) -> T {
        let deadline = Instant::now() + PATIENCE;
        loop {
            let notice = self.next().expect("the server hung up");
            if let Some(picked) = pick(notice) {
                return picked;
            }
            let is_last = matches!(notice, Notice::Goodbye(_));
            assert!(!is_last && Instant::now() < deadline, "the last notice was {notice:?}");
        }
    }

    #[track_caller]
    pub fn await_notice(&mut self, wanted: Notice) {
        self.expect(|notice| (notice == wanted).then_some(()));
    }

    #[track_caller]
    pub fn welcome(&mut self) -> (Profile, Status) {
        self.expect(|notice| match notice {
            Notice::Welcome(profile, status) => Some((profile, status)),
            _ => None,
        })
    }

    #[track_caller]
    pub fn status(&mut self, mut wanted: impl FnMut(Status) -> bool) -> Status {
        self.send(Request::Look);
        self.expect(|notice| match notice {
            Notice::Status(status) if wanted(status) => Some(status),
            _ => None,
        })
    }

    #[track_caller]
    pub fn is_dismissed(&mut self, reason: Reason) {
        self.await_notice(Notice::Goodbye(reason));
        assert_eq!(self.next(), None);
    }
}
