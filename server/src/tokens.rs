//! Tokens, of which only hashes are stored.

use crate::names::check_name;
use crate::store::{self, Range, Store, Table, Write};
use jiff::Timestamp;
use patchbench_model::blob::sha256;
use serde::{Deserialize, Serialize};
use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// Takes queued runs and pushes results.
    Agent,
    /// Schedules, cancels, deletes and pushes. Scheduling runs code on the agents.
    User,
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Agent => "agent",
            Self::User => "user",
        })
    }
}

/// Stored under its name and under its hash.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Token {
    pub name: String,
    pub role: Role,
    pub created: Timestamp,
    pub hash: String,
}

impl Token {
    fn keys(&self) -> [String; 2] {
        [name_key(&self.name), hash_key(&self.hash)]
    }
}

fn name_key(name: &str) -> String {
    format!("name/{name}")
}

fn hash_key(hash: &str) -> String {
    format!("hash/{hash}")
}

pub fn secret() -> String {
    hex::encode(rand::random::<[u8; 32]>())
}

/// A token is 256 random bits, so a fast hash without salt is enough.
pub fn hash(secret: &str) -> String {
    sha256(secret.as_bytes())
}

/// Returns the secret, which cannot be had again.
pub async fn create(store: &dyn Store, name: &str, role: Role) -> anyhow::Result<String> {
    check_name("a token's name", name)?;
    anyhow::ensure!(name != ADMIN_NAME, "that name stands for the admin token; choose another");
    let secret = format!("pb_{}", secret());
    let token = Token { name: name.into(), role, created: Timestamp::now(), hash: hash(&secret) };
    let writes = token.keys().map(|key| Write::insert(Table::Tokens, key, &token));
    anyhow::ensure!(
        store.commit(writes.into()).await?,
        "there is a token named {name}; choose another name, or revoke that one first"
    );
    Ok(secret)
}

/// What `PATCHBENCH_ADMIN_TOKEN` is called where a token's name is shown.
pub const ADMIN_NAME: &str = "(admin)";

pub async fn revoke(store: &dyn Store, name: &str) -> anyhow::Result<()> {
    let Some(token) = by_name(store, name).await? else {
        anyhow::bail!("there is no token named {name}; `server token list` shows the names");
    };
    let delete = |key| Write::delete(Table::Tokens, key).replacing(Some(store::encode(&token)));
    let revoked = store.commit(token.keys().map(delete).into()).await?;
    anyhow::ensure!(revoked, "someone else changed the token {name} just now; try again");
    Ok(())
}

pub async fn list(store: &dyn Store) -> store::Result<Vec<Token>> {
    let rows = store.list(Table::Tokens, Range::under("name")).await?;
    Ok(rows.into_iter().map(|(_, token)| token).collect())
}

pub async fn by_name(store: &dyn Store, name: &str) -> store::Result<Option<Token>> {
    store.read(Table::Tokens, &name_key(name)).await
}

pub async fn by_hash(store: &dyn Store, hash: &str) -> store::Result<Option<Token>> {
    store.read(Table::Tokens, &hash_key(hash)).await
}
