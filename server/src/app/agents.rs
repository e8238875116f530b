//! Registers agents, hands them runs and lists them.

use super::record::{Attempt, Edit, Hold, Record, Summary};
use super::schedule::pin_key;
use super::{App, Identity, page_size};
use crate::error::{Error, Result};
use crate::names::{check_name, check_names};
use crate::queue::{Candidate, Input, Lease, Requirements, agent_hold, machine_hold, run_in_place};
use crate::store::{self, Range, Table, Write};
use crate::tokens::{self, Role};
use jiff::Timestamp;
use patchbench_model::farm::{
    AgentPage, AgentState, AgentView, Assignment, Claim, RunState, WithFeatures,
};
use patchbench_model::{Features, Host, RunId, limits};
use serde::{Deserialize, Serialize};
use std::time::Duration;

/// An idle agent that has not asked for work for this long, or for a lease if longer, is offline.
const OFFLINE_AFTER: Duration = Duration::from_secs(30);

#[derive(Serialize, Deserialize)]
struct Agent {
    name: String,
    /// The name of the token that the agent's name belongs to.
    token: String,
    labels: Vec<String>,
    host: Host,
    registered: Timestamp,
    #[serde(default, skip_serializing_if = "Features::is_empty")]
    features: Features,
}

impl Agent {
    fn candidate(&self) -> Candidate<'_> {
        let Self { name, host, labels, features, .. } = self;
        Candidate { name, host: &host.name, labels, features }
    }
}

/// How many runs and agents are in each state.
#[derive(Default)]
pub struct StateCounts {
    pub queued: usize,
    pub running: usize,
    pub idle: usize,
    pub busy: usize,
    pub offline: usize,
}

fn agent_key(name: &str) -> String {
    format!("agent/{name}")
}

pub fn noise_key(name: &str) -> String {
    format!("noise/{name}")
}

pub fn seen(agent: &str) -> Write {
    Write::put(Table::Liveness, agent_key(agent), &Timestamp::now())
}

impl App {
    pub(crate) async fn claim(
        &self,
        claim: &WithFeatures<Claim>,
        who: &Identity,
    ) -> Result<Option<Assignment>> {
        who.require(Role::Agent)?;
        // This server could not hand over a plan with a feature that it does not know itself.
        let features = claim.features.without(&claim.features.unknown());
        let claim = &claim.message;
        let agent = self.register(claim, features, who).await?;
        let turn = self.0.claiming.lock().await;
        let Some(record) = self.take_run(claim, &agent, who).await? else { return Ok(None) };
        drop(turn);

        let queued = record.queued().ok_or(Error::Internal)?;
        let request = self.request_of(queued).await?;
        Ok(Some(Assignment {
            run: record.id.clone(),
            attempt: queued.ticket.attempt(),
            started: record.started.unwrap_or(record.created),
            spec: request.spec,
            plan: request.plan,
            pin: self.store().read(Table::Parts, &pin_key(&queued.group)).await?,
            lease: self.0.config.lease,
            time_limit: queued.ticket.time_limit,
        }))
    }

    async fn register(&self, claim: &Claim, features: Features, who: &Identity) -> Result<Agent> {
        check_name("an agent's name", &claim.name)?;
        check_names("labels", &claim.labels)?;
        let words = [&claim.machine, &claim.nonce];
        if words.iter().any(|it| !(1..=255).contains(&it.len()) || it.contains(char::is_control))
            || store::encode(&claim.host).len() > limits::TEXT_CHARS
        {
            let message = "the claim's machine, nonce or host is empty or far too long";
            return Err(Error::Invalid(message.into()));
        }
        loop {
            let stored = self.store().get(Table::Agents, &agent_key(&claim.name)).await?;
            let known: Option<Agent> = stored.as_deref().map(store::decode).transpose()?;
            if let Some(Agent { token, name, .. }) = &known
                && *token != who.name
                && tokens::by_name(self.store(), token).await?.is_some()
            {
                return Err(Error::Forbidden(format!(
                    "the agent name {name} belongs to the token {token}; \
                     choose another with --name, or revoke that token"
                )));
            }
            let agent = Agent {
                name: claim.name.clone(),
                token: who.name.clone(),
                labels: claim.labels.clone(),
                host: claim.host.clone(),
                registered: known.map_or_else(Timestamp::now, |known| known.registered),
                features: features.clone(),
            };
            let write = Write::put(Table::Agents, agent_key(&claim.name), &agent);
            let changed = (write.value != stored).then(|| write.replacing(stored));
            if self.store().commit(changed.into_iter().chain([seen(&claim.name)]).collect()).await?
            {
                return Ok(agent);
            }
        }
    }

    async fn take_run(
        &self,
        claim: &Claim,
        agent: &Agent,
        who: &Identity,
    ) -> Result<Option<Record>> {
        loop {
            if let Some(hold) = self.hold(&agent_hold(&claim.name)).await? {
                let record = self.record(&hold.run).await?;
                let lease = record.queued().and_then(|queued| queued.ticket.lease());
                let repeated =
                    lease.is_some_and(|it| it.agent == claim.name && it.nonce == claim.nonce);
                // An older agent may have taken the place of the one that first sent this nonce.
                let can_run = record.queued().is_some_and(|it| {
                    it.ticket.requirements.features.without(&agent.features).is_empty()
                });
                return Ok((repeated && can_run).then_some(record));
            }
            if self.hold(&machine_hold(&claim.machine)).await?.is_some() {
                return Ok(None);
            }
            let Some(id) = self.first_waiting(agent.candidate()).await? else { return Ok(None) };
            let mut edit = self.edit(&id).await?;
            // Another server may have got there first.
            if edit.record.state() != RunState::Queued {
                continue;
            }
            self.begin_attempt(&mut edit, claim, who)?;
            let record = edit.record.clone();
            if self.save(edit).await? {
                return Ok(Some(record));
            }
        }
    }

    fn begin_attempt(&self, edit: &mut Edit, claim: &Claim, who: &Identity) -> Result<()> {
        let (agent, started) = (claim.name.clone(), Timestamp::now());
        let (machine, nonce) = (claim.machine.clone(), claim.nonce.clone());
        edit.apply(Input::Claim(Lease { agent: agent.clone(), machine, nonce, started }))?;
        let record = &mut edit.record;
        record.queued_mut()?.latest =
            Some(Attempt { agent, token: who.name.clone(), ..Attempt::default() });
        record.started = Some(started);
        let host = Some(claim.host.name.clone());
        record.summary = Summary { host, trials: 0, ..record.summary.clone() };
        edit.writes.push(self.renewal(&record.id));
        Ok(())
    }

    async fn hold(&self, key: &str) -> Result<Option<Hold>> {
        Ok(self.store().read(Table::Holds, key).await?)
    }

    async fn first_waiting(&self, agent: Candidate<'_>) -> Result<Option<RunId>> {
        // Most agents can take one of the first few.
        let mut range = Range { limit: 8, ..Range::all() };
        loop {
            let waiting: Vec<(_, Requirements)> =
                self.store().list(Table::Waiting, range.clone()).await?;
            if waiting.is_empty() {
                return Ok(None);
            }
            for (place, requirements) in waiting {
                if requirements.are_met_by(agent) {
                    return Ok(run_in_place(&place));
                }
                range.after = place;
            }
            range.limit = 1000;
        }
    }

    /// Whether any agent that ever registered could take such a run.
    pub(super) async fn has_matching_agent(&self, requirements: &Requirements) -> Result<bool> {
        let agents = self.store().list::<Agent>(Table::Agents, Range::under("agent")).await?;
        Ok(agents.iter().any(|(_, it)| requirements.are_met_by(it.candidate())))
    }

    /// The features for which a queued run waits: none if an agent that is online could take it, or
    /// if no upgrade would help.
    pub(super) async fn missing_features(&self, requirements: &Requirements) -> Result<Features> {
        if requirements.features.is_empty() {
            return Ok(Features::default());
        }
        let mut missing = Vec::new();
        for (_, agent) in self.store().list::<Agent>(Table::Agents, Range::under("agent")).await? {
            if requirements.are_met_by(agent.candidate()) {
                if self.agent_view(agent).await?.state != AgentState::Offline {
                    return Ok(Features::default());
                }
            } else if requirements.are_met_after_upgrade_by(agent.candidate()) {
                missing.extend(
                    requirements.features.without(&agent.features).paths().map(str::to_owned),
                );
            }
        }
        Ok(missing.into_iter().collect())
    }

    /// By name, after the one called `cursor`.
    pub async fn agents(&self, cursor: Option<&str>, limit: Option<usize>) -> Result<AgentPage> {
        let size = page_size(limit);
        let mut range = Range { limit: size + 1, ..Range::under("agent") };
        if let Some(cursor) = cursor {
            check_name("the cursor", cursor)?;
            range.after = agent_key(cursor);
        }
        let rows = self.store().list::<Agent>(Table::Agents, range).await?;
        let next = (rows.len() > size).then(|| rows[size - 1].1.name.clone());
        let mut agents = Vec::new();
        for (_, agent) in rows.into_iter().take(size) {
            agents.push(self.agent_view(agent).await?);
        }
        Ok(AgentPage { agents, next })
    }

    async fn agent_view(&self, agent: Agent) -> Result<AgentView> {
        let Agent { name, labels, host, registered, .. } = agent;
        let seen = self.store().read(Table::Liveness, &agent_key(&name)).await?;
        let last_seen = seen.unwrap_or(registered);
        let run = self.hold(&agent_hold(&name)).await?.map(|hold| hold.run);
        let silence = Timestamp::now().duration_since(last_seen).unsigned_abs();
        let state = match run {
            _ if silence > OFFLINE_AFTER.max(self.0.config.lease.0) => AgentState::Offline,
            Some(_) => AgentState::Busy,
            None => AgentState::Idle,
        };
        let noise_floor = self.store().read(Table::Agents, &noise_key(&name)).await?.flatten();
        Ok(AgentView { name, labels, host, state, run, last_seen, noise_floor })
    }

    pub(crate) async fn state_counts(&self) -> Result<StateCounts> {
        let mut counts = StateCounts {
            queued: self.store().scan(Table::Waiting, Range::all()).await?.len(),
            running: self.store().scan(Table::Holds, Range::under("agent")).await?.len(),
            ..StateCounts::default()
        };
        for (_, agent) in self.store().list(Table::Agents, Range::under("agent")).await? {
            match self.agent_view(agent).await?.state {
                AgentState::Idle => counts.idle += 1,
                AgentState::Busy => counts.busy += 1,
                AgentState::Offline => counts.offline += 1,
            }
        }
        Ok(counts)
    }
}
