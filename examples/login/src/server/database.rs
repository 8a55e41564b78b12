//! The tables. Every call here may wait, so none is made during a step.

use std::path::Path;

use login::Profile;
use rusqlite::{Connection, OptionalExtension, Result, params};

/// What outlives a connection.
#[derive(Clone, Copy)]
pub struct Record {
    pub profile: Profile,
    pub position: [f32; 2],
    pub health: u32,
}

pub struct Database(Connection);

impl Database {
    pub fn open(path: &Path) -> Result<Self> {
        let connection = Connection::open(path)?;
        connection.execute_batch(
            "PRAGMA journal_mode = WAL;
             PRAGMA synchronous = NORMAL;
             CREATE TABLE IF NOT EXISTS accounts (name TEXT PRIMARY KEY, hash TEXT NOT NULL) STRICT;
             CREATE TABLE IF NOT EXISTS profiles (
                 name TEXT PRIMARY KEY REFERENCES accounts,
                 logins INTEGER NOT NULL, kills INTEGER NOT NULL, deaths INTEGER NOT NULL,
                 x REAL NOT NULL, y REAL NOT NULL, health INTEGER NOT NULL
             ) STRICT;",
        )?;
        Ok(Self(connection))
    }

    pub fn password_hash(&self, name: &str) -> Result<Option<String>> {
        let sql = "SELECT hash FROM accounts WHERE name = ?";
        self.0.query_row(sql, [name], |row| row.get(0)).optional()
    }

    /// False if the name is taken.
    pub fn create_account(&self, name: &str, hash: &str) -> Result<bool> {
        Ok(self.0.execute("INSERT OR IGNORE INTO accounts VALUES (?, ?)", [name, hash])? == 1)
    }

    pub fn load(&self, name: &str) -> Result<Option<Record>> {
        let sql = "SELECT logins, kills, deaths, x, y, health FROM profiles WHERE name = ?";
        let record = self.0.query_row(sql, [name], |row| {
            let (logins, kills, deaths, x, y, health) = row.try_into()?;
            Ok(Record { profile: Profile { logins, kills, deaths }, position: [x, y], health })
        });
        record.optional()
    }

    pub fn save(&mut self, records: &[(String, Record)]) -> Result<()> {
        let transaction = self.0.transaction()?;
        let mut put = transaction.prepare("REPLACE INTO profiles VALUES (?, ?, ?, ?, ?, ?, ?)")?;
        for (name, Record { profile, position: [x, y], health }) in records {
            let Profile { logins, kills, deaths } = profile;
            put.execute(params![name, logins, kills, deaths, x, y, health])?;
        }
        drop(put);
        transaction.commit()
    }
}
