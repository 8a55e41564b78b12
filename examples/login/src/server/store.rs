//! The threads that check passwords and keep profiles. They answer through the inbox.

use std::{
    path::Path,
    sync::{
        Arc,
        mpsc::{self, Receiver, SyncSender},
    },
    thread::{self, JoinHandle},
};

use argon2::{
    Argon2, Params,
    password_hash::{self, PasswordHasher, PasswordVerifier, phc::PasswordHash},
};
use login::{Credentials, Reason};
use parking_lot::Mutex;
use shoal_ecs::{Inbox, prelude::*};
use tracing::error;

use super::database::{Database, Record};
use crate::Failure;

const CHECKS_QUEUED: usize = 128;
const PROFILE_JOBS_QUEUED: usize = 256;

/// The answer to [`Store::check`], as a component.
pub struct Checked(pub Result<(), Reason>);

/// The answer to [`Store::load`], as a component. A new account has no record.
pub struct Loaded(pub Result<Option<Record>, Reason>);

/// One queue for both, so that a login reads what the logout before it wrote.
enum ProfileJob {
    Load(Entity, String),
    Save(Vec<(String, Record)>),
}

/// Its queues are bounded. A call that finds one full returns false, to be tried next step.
pub struct Store {
    checks: SyncSender<(Entity, Credentials)>,
    profiles: SyncSender<ProfileJob>,
    /// Gives the number of profiles that it failed to save.
    keeper: JoinHandle<usize>,
}

impl Store {
    pub fn start(path: &Path, hash_kib: u32, inbox: Inbox) -> Result<Self, Failure> {
        let database = Database::open(path)
            .map_err(|error| format!("cannot open the database {}: {error}", path.display()))?;
        let database = Arc::new(Mutex::new(database));
        let cost = Params::new(hash_kib, Params::DEFAULT_T_COST, Params::DEFAULT_P_COST, None)?;

        let (checks, waiting) = mpsc::sync_channel(CHECKS_QUEUED);
        let waiting = Arc::new(Mutex::new(waiting));
        // Half of the cores stay free for the world and the sockets.
        for _ in 0..thread::available_parallelism()?.get().div_ceil(2).min(8) {
            let (waiting, database, inbox) = (waiting.clone(), database.clone(), inbox.clone());
            let hasher = Argon2::from(cost.clone());
            thread::Builder::new().name("passwords".into()).spawn(move || {
                let next = || waiting.lock().recv().ok().filter(|_| !inbox.is_stopping());
                while let Some((entity, credentials)) = next() {
                    let verdict = check(&database, &hasher, &credentials).map_err(fault);
                    answer(&inbox, entity, Checked(verdict.flatten()));
                }
            })?;
        }

        let (profiles, jobs) = mpsc::sync_channel(PROFILE_JOBS_QUEUED);
        let keeper = thread::Builder::new().name("profiles".into());
        let keeper = keeper.spawn(move || keep_profiles(&database, jobs, &inbox))?;
        Ok(Self { checks, profiles, keeper })
    }

    pub fn check(&self, entity: Entity, credentials: &Credentials) -> bool {
        self.checks.try_send((entity, credentials.clone())).is_ok()
    }

    pub fn load(&self, entity: Entity, name: &str) -> bool {
        self.profiles.try_send(ProfileJob::Load(entity, name.into())).is_ok()
    }

    pub fn save(&self, records: Vec<(String, Record)>) -> bool {
        records.is_empty() || self.profiles.try_send(ProfileJob::Save(records)).is_ok()
    }

    /// Waits until `records`, and all before them, are written.
    pub fn finish(self, records: Vec<(String, Record)>) -> Result<(), Failure> {
        // It fails only if the thread panicked, which `join` reports.
        _ = self.profiles.send(ProfileJob::Save(records));
        drop(self.profiles);
        match self.keeper.join().map_err(|_| "the profile thread panicked")? {
            0 => Ok(()),
            lost => Err(format!("{lost} profile saves failed; the log says why").into()),
        }
    }
}

fn check(
    database: &Mutex<Database>,
    hasher: &Argon2,
    credentials: &Credentials,
) -> Result<Result<(), Reason>, Failure> {
    let (name, password) = (&credentials.name, credentials.password.as_bytes());
    let Some(stored) = database.lock().password_hash(name)? else {
        let hash = hasher.hash_password(password)?.to_string();
        let created = database.lock().create_account(name, &hash)?;
        // Another thread may have created it meanwhile, with another password.
        return if created { Ok(Ok(())) } else { check(database, hasher, credentials) };
    };
    match hasher.verify_password(password, &PasswordHash::new(&stored)?) {
        Err(password_hash::Error::PasswordInvalid) => Ok(Err(Reason::WrongPassword)),
        verified => Ok(Ok(verified?)),
    }
}

fn keep_profiles(database: &Mutex<Database>, jobs: Receiver<ProfileJob>, inbox: &Inbox) -> usize {
    let mut lost = 0;
    for job in jobs {
        match job {
            ProfileJob::Load(entity, name) => {
                answer(inbox, entity, Loaded(database.lock().load(&name).map_err(fault)));
            }
            ProfileJob::Save(records) => {
                if let Err(error) = database.lock().save(&records) {
                    error!("cannot save {} profiles: {error}", records.len());
                    lost += records.len();
                }
            }
        }
    }
    lost
}

fn fault(error: impl std::fmt::Display) -> Reason {
    error!("cannot read or create an account: {error}");
    Reason::ServerFault
}

/// The client, or the whole server, may have gone meanwhile. Then nobody needs the answer, and
/// the entity's generation keeps it from whoever has the slot now.
fn answer(inbox: &Inbox, entity: Entity, answer: impl Send + Sync + 'static) {
    _ = inbox.post(move |world| _ = world.insert_one(entity, answer));
}
