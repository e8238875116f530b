//! Sessions of the dashboard, which end at sign-out, with their token, or by age.

use super::{App, Identity};
use crate::error::Result;
use crate::store::{Range, Table, Write};
use crate::tokens::{self, ADMIN_NAME, Role};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use std::net::IpAddr;

pub const SESSION_LENGTH: SignedDuration = SignedDuration::from_hours(30 * 24);

/// Stored under the hash of its secret, so that the store holds nothing to sign in with.
#[derive(Serialize, Deserialize)]
struct Session {
    /// The token's name.
    token: String,
    /// Tells its token from a later one of the same name.
    seal: String,
    expires: Timestamp,
}

/// The admin token's plain hash could be guessed at, so the session's secret salts it.
fn seal(secret: &str, token_hash: &str) -> String {
    tokens::hash(&format!("{secret} {token_hash}"))
}

impl App {
    /// Returns the new session's secret. The session that it `replaces` ends.
    pub async fn sign_in(
        &self,
        token: &str,
        from: IpAddr,
        replaces: Option<&str>,
    ) -> Result<String> {
        let who = self.authenticate(token, from).await?;
        who.require(Role::User)?;
        let secret = tokens::secret();
        let session = Session {
            token: who.name,
            seal: seal(&secret, &tokens::hash(token.trim())),
            expires: Timestamp::now() + SESSION_LENGTH,
        };
        let begin = Write::put(Table::Sessions, tokens::hash(&secret), &session);
        self.store().commit(replaces.map(end).into_iter().chain([begin]).collect()).await?;
        Ok(secret)
    }

    pub async fn sign_out(&self, secret: &str) -> Result<()> {
        self.store().commit(vec![end(secret)]).await?;
        Ok(())
    }

    /// None once it has ended.
    pub async fn session(&self, secret: &str) -> Result<Option<Identity>> {
        let session = self.store().read::<Session>(Table::Sessions, &tokens::hash(secret)).await?;
        let Some(session) = session.filter(|it| it.expires > Timestamp::now()) else {
            return Ok(None);
        };
        let hash = match &*session.token {
            ADMIN_NAME => self.0.config.admin_token.as_deref().map(tokens::hash),
            name => tokens::by_name(self.store(), name).await?.map(|token| token.hash),
        };
        match hash.filter(|hash| seal(secret, hash) == session.seal) {
            Some(hash) => self.identify(&hash).await,
            None => Ok(None),
        }
    }

    pub(super) async fn forget_expired_sessions(&self) -> Result<()> {
        let sessions = self.store().list::<Session>(Table::Sessions, Range::all()).await?;
        let expired = sessions.into_iter().filter(|(_, it)| it.expires <= Timestamp::now());
        let writes = expired.map(|(key, _)| Write::delete(Table::Sessions, key));
        self.store().commit(writes.collect()).await?;
        Ok(())
    }
}

fn end(secret: &str) -> Write {
    Write::delete(Table::Sessions, tokens::hash(secret))
}
