//! The ordinary user that children run as when the agent is root.

use anyhow::{Context, Result};

#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
pub struct User {
    pub uid: u32,
    pub gid: u32,
}

pub fn unprivileged() -> Result<User> {
    let name = std::env::var("PATCHBENCH_USER").unwrap_or_else(|_| "nobody".into());
    let user = uzers::get_user_by_name(&name).filter(|user| user.uid() != 0);
    let user = user.with_context(|| {
        format!(
            "PostgreSQL refuses root, and `{name}` is no ordinary user; name one in PATCHBENCH_USER"
        )
    })?;
    Ok(User { uid: user.uid(), gid: user.primary_group_id() })
}
