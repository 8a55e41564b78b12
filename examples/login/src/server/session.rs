//! A connection's life. Each phase is a component, and a system leads from it to the next:
//! `Anonymous`, `LoginRequest` with `Queued`, `Checked`, `Loaded`, a player, `Disconnected`.

use std::collections::HashSet;

use login::{Credentials, Notice, Profile, Reason, Request, Status};
use shoal_ecs::{Time, prelude::*, random::Random};
use tracing::{debug, info, trace};

use super::{
    Settings, Tally,
    database::Record,
    game::{self, Health, Player, Position},
    store::{Checked, Loaded, Store},
};
use crate::{
    Failure,
    net::{Connection, Disconnected},
    process::STEPS_PER_SECOND,
};

/// Spreads a mass disconnect over several steps.
const LOGOUTS_PER_STEP: usize = 512;

pub type Client = Connection<Request>;

/// Has not asked to log in, and must before this step.
pub struct Anonymous {
    deadline: u64,
}

pub struct LoginRequest(Credentials);

/// Waits for a seat. Lower tickets go first.
pub struct Queued {
    ticket: u64,
}

/// Holds the account's name in [`Claims`], from the password's check until the logout.
pub struct Account(String);

#[derive(Default)]
pub struct Claims(pub HashSet<String>);

pub struct LoggedIn(Entity);

fn dismiss(client: &mut Client, reason: Reason) {
    client.send(&Notice::Goodbye(reason));
    client.close(reason);
}

pub fn greet(
    mut newcomers: Query<(Entity, &mut Client), Added<Client>>,
    clients: Query<(), With<Client>>,
    (settings, time): (Res<Settings>, Res<Time>),
    mut commands: Commands,
) {
    let mut excess = clients.count().saturating_sub(settings.max_connections as usize);
    newcomers.for_each(|(entity, client)| {
        debug!(%entity, "connected");
        if excess > 0 {
            excess -= 1;
            dismiss(client, Reason::Full);
        }
        let deadline = time.step() + settings.login_seconds * STEPS_PER_SECOND;
        commands.insert_one(entity, Anonymous { deadline });
    });
}

pub fn input(
    mut clients: Query<(Entity, &mut Client, Option<&Anonymous>, Option<&mut Player>)>,
    time: Res<Time>,
    mut tickets: Local<u64>,
    mut commands: Commands,
) {
    clients.for_each(|(entity, client, mut anonymous, mut player)| {
        for request in client.receive() {
            match (request, &mut player) {
                _ if client.is_closing() => break,
                (Ok(Request::Login(credentials)), _) if anonymous.is_some() => {
                    if !credentials.are_well_formed() {
                        return dismiss(client, Reason::BadCredentials);
                    }
                    (anonymous, *tickets) = (None, *tickets + 1);
                    let request = (LoginRequest(credentials), Queued { ticket: *tickets });
                    commands.exchange::<(Anonymous,)>(entity, request);
                }
                (Ok(Request::Act(intent)), Some(player)) => {
                    trace!(%entity, ?intent);
                    player.intent = intent;
                }
                (Ok(Request::Look), Some(player)) => player.looks += 1,
                (Ok(Request::Respawn), Some(player)) => player.wants_respawn = true,
                (Ok(_), _) => dismiss(client, Reason::OutOfTurn),
                (Err(reason), _) => dismiss(client, reason),
            }
        }
        if anonymous.is_some_and(|anonymous| time.step() >= anonymous.deadline) {
            dismiss(client, Reason::NoLogin);
        }
    });
}

/// Sends requests to be checked while there are seats, and tells the rest where they stand.
pub fn queue(
    mut waiting: Query<(Entity, &Queued, &LoginRequest, &mut Client)>,
    seated: Query<(), (Or<(With<LoginRequest>, With<Player>)>, Without<Queued>)>,
    (store, settings, time): (Res<Store>, Res<Settings>, Res<Time>),
    mut commands: Commands,
) {
    let mut line: Vec<_> = waiting.iter_mut().collect();
    line.sort_unstable_by_key(|(_, queued, ..)| queued.ticket);
    let seats = (settings.max_players as usize).saturating_sub(seated.count());
    let mut admitted = 0;
    for (entity, _, request, _) in line.iter().take(seats) {
        if !store.check(*entity, &request.0) {
            break;
        }
        debug!(%entity, name = request.0.name, "admitted");
        commands.remove_one::<Queued>(*entity);
        admitted += 1;
    }
    for (place, (entity, .., client)) in (1..).zip(&mut line[admitted..]) {
        if game::is_due(*entity, &time, STEPS_PER_SECOND) {
            client.send(&Notice::Queued { place });
        }
    }
}

/// Claims the account before its profile is read, so that no other session can still change it.
pub fn claim(
    mut checked: Query<(Entity, &Checked, &LoginRequest, &mut Client)>,
    store: Res<Store>,
    mut claims: ResMut<Claims>,
    mut commands: Commands,
) {
    checked.for_each(|(entity, checked, LoginRequest(Credentials { name, .. }), client)| {
        let is_free = if claims.0.contains(name) { Err(Reason::AlreadyOnline) } else { Ok(()) };
        if let Err(reason) = checked.0.and(is_free) {
            info!(%entity, name, "refused: {reason}");
            dismiss(client, reason);
            commands.remove::<(Checked, LoginRequest)>(entity);
        } else if store.load(entity, name) {
            claims.0.insert(name.clone());
            commands.exchange::<(Checked,)>(entity, (Account(name.clone()),));
        }
    });
}

/// Turns the request into a player.
pub fn enter(
    mut loaded: Query<(Entity, &Loaded, &mut Client)>,
    random: Res<Random>,
    mut commands: Commands,
) {
    loaded.for_each(|(entity, loaded, client)| match loaded.0 {
        Ok(record) => {
            let Record { mut profile, position, health } = record.unwrap_or_else(|| Record {
                profile: Profile::default(),
                position: game::anywhere(&mut random.stream("arrival", entity)).0,
                health: game::PLAYER_HEALTH,
            });
            profile.logins = profile.logins.saturating_add(1);
            let player = (profile, Position(position), Health(health), Player::default());
            commands.exchange::<(Loaded, LoginRequest)>(entity, player);
            commands.send(LoggedIn(entity));
        }
        Err(reason) => {
            dismiss(client, reason);
            commands.remove::<(Loaded, LoginRequest)>(entity);
        }
    });
}

pub fn welcome(
    mut logins: EventReader<LoggedIn>,
    mut players: Query<(&mut Client, &Account, &Profile, &Position, &Health)>,
    mut tally: ResMut<Tally>,
) {
    for &LoggedIn(entity) in logins.read() {
        let Ok((client, account, profile, at, health)) = players.get_mut(entity) else { continue };
        info!(%entity, name = account.0, "logged in");
        let status = Status { position: at.0, health: health.0, foe: None };
        client.send(&Notice::Welcome(*profile, status));
        tally.logins += 1;
    }
    tally.peak_players = tally.peak_players.max(players.count());
}

type Saved = (&'static Account, &'static Profile, &'static Position, &'static Health);

fn record(saved: (&Account, &Profile, &Position, &Health)) -> (String, Record) {
    let (account, &profile, position, health) = saved;
    (account.0.clone(), Record { profile, position: position.0, health: health.0 })
}

/// Limits what a crash loses. A turn that finds the store busy is skipped.
pub fn autosave(
    players: Query<(Entity, Saved)>,
    (store, settings, time): (Res<Store>, Res<Settings>, Res<Time>),
) {
    let period = settings.autosave_seconds * STEPS_PER_SECOND;
    let due = players.iter().filter(|(entity, _)| game::is_due(*entity, &time, period));
    store.save(due.map(|(_, saved)| record(saved)).collect());
}

/// The one place where a connection's entity ends, whatever phase it had reached.
pub fn logout(
    gone: Query<(Entity, &Disconnected, Option<&Account>, Option<Saved>)>,
    store: Res<Store>,
    mut claims: ResMut<Claims>,
    mut commands: Commands,
) {
    let leaving = || gone.iter().take(LOGOUTS_PER_STEP);
    if !store.save(leaving().filter_map(|(.., saved)| saved.map(record)).collect()) {
        return;
    }
    for (entity, Disconnected(why), account, _) in leaving() {
        info!(%entity, name = account.map(|account| &account.0), "disconnected: {why}");
        if let Some(account) = account {
            claims.0.remove(&account.0);
        }
        commands.despawn(entity);
    }
}

pub fn close_down(world: &mut World) -> Result<(), Failure> {
    world.query_mut::<&mut Client>().for_each(|client| dismiss(client, Reason::ShuttingDown));
    let records = world.query::<Saved>().iter().map(record).collect();
    world.remove_resource::<Store>()?.finish(records)
}
