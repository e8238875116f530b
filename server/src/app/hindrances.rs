//! Says why no agent can take a queued run.

use super::App;
use crate::error::Result;
use patchbench_model::farm::{AgentState, AgentView, RunState, RunView, agent_matches};
use patchbench_model::limits;

const MOST_NAMED: usize = 3;

impl App {
    /// Whether any is connected now.
    pub(crate) async fn has_agents(&self) -> Result<bool> {
        Ok(self.all_agents().await?.iter().any(|agent| agent.state != AgentState::Offline))
    }

    async fn all_agents(&self) -> Result<Vec<AgentView>> {
        let (mut agents, mut cursor) = (Vec::new(), None::<String>);
        loop {
            let page = self.agents(cursor.as_deref(), Some(limits::PAGE_ITEMS)).await?;
            agents.extend(page.agents);
            cursor = page.next;
            if cursor.is_none() {
                return Ok(agents);
            }
        }
    }

    /// Adds to the reason of each queued run that no connected agent can take.
    pub(crate) async fn explain_waits(&self, runs: &mut [RunView]) -> Result<()> {
        if runs.iter().all(|run| run.state != RunState::Queued) {
            return Ok(());
        }
        let agents = self.all_agents().await?;
        for run in runs.iter_mut().filter(|run| run.state == RunState::Queued) {
            let Some(edit) = self.find(&run.id).await? else { continue };
            let Some(queued) = edit.record.queued() else { continue };
            if let Some(cause) = hindrance(run, &queued.ticket.requirements.declined_by, &agents) {
                let earlier = run.reason.take().map(|reason| format!(". Also, {reason}"));
                run.reason = Some(format!(
                    "no agent can take it now: {cause}{}",
                    earlier.unwrap_or_default()
                ));
            }
        }
        Ok(())
    }
}

fn hindrance(run: &RunView, declined_by: &[String], agents: &[AgentView]) -> Option<String> {
    let wanted = (&run.labels[..], run.target.as_deref());
    let fits = |it: &&AgentView| agent_matches(wanted, [&it.name, &it.host.name], &it.labels);
    let (declining, willing): (Vec<_>, Vec<_>) =
        agents.iter().filter(fits).partition(|it| declined_by.contains(&it.name));
    if willing.iter().any(|it| it.state != AgentState::Offline) {
        return None;
    }
    let names = Vec::from_iter(willing.iter().take(MOST_NAMED).map(|it| &*it.name)).join(", ");
    let labels = Vec::from_iter(run.labels.iter().map(|it| format!("`{it}`"))).join(" and ");
    Some(match (willing.len(), &run.target) {
        (1, _) => format!("{names} is offline"),
        (2..=MOST_NAMED, _) => format!("{names} are offline"),
        (all @ 1.., _) => format!("{names} and {} more are offline", all - MOST_NAMED),
        _ if !declining.is_empty() => "each that fits has declined it".into(),
        (_, Some(name)) if labels.is_empty() => format!("none has the name or the host `{name}`"),
        (_, Some(name)) => format!("none with the name or the host `{name}` is labelled {labels}"),
        (_, None) if labels.is_empty() => "none has connected yet".into(),
        (_, None) => format!("none is labelled {labels}"),
    })
}
