//! Who is asking, and whether they may.

use super::App;
use crate::error::{Error, Result};
use crate::tokens::{self, ADMIN_NAME, Role};
use std::net::{IpAddr, Ipv6Addr};
use std::time::Instant;

/// An admin token at least this long is taken to be beyond guessing, as all created tokens are.
const UNGUESSABLE_CHARS: usize = 24;

#[derive(Clone, Debug)]
pub struct Identity {
    /// The token's name.
    pub name: String,
    /// None for the admin token, which has every role.
    role: Option<Role>,
}

impl Identity {
    /// Also whoever runs a command on the store.
    pub(crate) fn admin() -> Self {
        Self { name: ADMIN_NAME.into(), role: None }
    }

    pub(crate) fn require_admin(&self) -> Result<()> {
        let refusal =
            "this needs the admin token, which PATCHBENCH_ADMIN_TOKEN sets for the server";
        self.role.map_or(Ok(()), |_| Err(Error::Forbidden(refusal.into())))
    }

    pub fn require(&self, needed: Role) -> Result<()> {
        match self.role {
            Some(role) if role != needed => Err(Error::Forbidden(format!(
                "this needs a token with the role {needed}, and {} has the role {role}; \
                 get one with `server token create NAME --role {needed}`",
                self.name
            ))),
            _ => Ok(()),
        }
    }
}

impl App {
    /// Failures are limited by address. Sound tokens still pass then, or one stranger behind the
    /// same proxy could lock out the whole farm.
    pub async fn authenticate(&self, secret: &str, from: IpAddr) -> Result<Identity> {
        let (secret, network, now) = (secret.trim(), network(from), Instant::now());
        let limited = |wait| Error::RateLimited { what: "failed logins", wait };
        if secret.len() < UNGUESSABLE_CHARS {
            self.0.failed_logins.check(&network, now).map_err(limited)?;
        }
        if let Some(identity) = self.identify(&tokens::hash(secret)).await? {
            return Ok(identity);
        }
        self.0.failed_logins.spend(network, now).map_err(limited)?;
        tracing::warn!(%from, "failed login");
        Err(Error::Unauthorized(
            "this token is unknown or revoked; get one with `server token create`",
        ))
    }

    /// Comparing hashes hides from timing how much of a guess was right.
    pub(super) async fn identify(&self, hash: &str) -> Result<Option<Identity>> {
        if self.0.config.admin_token.as_deref().is_some_and(|it| tokens::hash(it) == hash) {
            return Ok(Some(Identity::admin()));
        }
        let token = tokens::by_hash(self.store(), hash).await?;
        Ok(token.map(|token| Identity { name: token.name, role: Some(token.role) }))
    }

    /// Counts one upload against the token's rate. Call it before reading the body.
    pub fn admit_upload(&self, who: &Identity) -> Result<()> {
        let spent = self.0.uploads.spend(who.name.clone(), Instant::now());
        spent.map_err(|wait| Error::RateLimited { what: "uploads with this token", wait })
    }
}

/// One IPv6 host has a whole /64.
fn network(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        v4 => v4,
    }
}
