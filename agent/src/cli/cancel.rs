//! `agent cancel`.

use super::Exit;
use super::terminal::say;
use crate::farm::api::{Api, split_page};
use anyhow::Result;
use patchbench_model::farm::RunView;

#[derive(clap::Args)]
pub struct Args {
    /// The run's address, as `agent submit` printed it; a user's token comes from PATCHBENCH_TOKEN
    url: String,
}

pub fn main(args: &Args) -> Result<Exit> {
    let (address, run) = split_page(&args.url)?;
    let view: RunView = Api::for_writing(address)?.call(&format!("/runs/{run}/cancel"), &())?;
    say(&format!("run {run} is {}", if view.stopping { "stopping" } else { "cancelled" }));
    Ok(Exit::Done)
}
