//! Puts runs in the queue.

use super::record::{Edit, Origin, Queued, Record, Summary, no_run};
use super::{App, Identity, compute, require_known};
use crate::error::{Error, Result};
use crate::names::check_names;
use crate::queue::{Requirements, Ticket, brief};
use crate::store::{self, Table, Write};
use crate::tokens::Role;
use jiff::Timestamp;
use patchbench_intake::{self as intake, Selection, check_queueable};
use patchbench_model::farm::{Scheduled, Submission};
use patchbench_model::spec::QueueSpec;
use patchbench_model::value::List;
use patchbench_model::{Features, Files, Pin, Plan, RunId, RunResult, Source, Span, Spec, limits};
use serde::{Deserialize, Serialize};

const SPEC_NAME: &str = "bench.toml";

/// What a run was asked to do.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Request {
    /// The text of `bench.toml`; empty for a pushed run that had none.
    pub spec: String,
    #[serde(deserialize_with = "Plan::read_stored")]
    pub plan: Plan,
}

pub fn request_key(first_of_group: &RunId) -> String {
    format!("{first_of_group}/request")
}

pub fn pin_key(group: &[RunId]) -> String {
    format!("{}/pin", group[0])
}

impl App {
    pub async fn schedule(
        &self,
        spec: Vec<u8>,
        files: Files,
        selection: Selection,
        who: &Identity,
    ) -> Result<Scheduled> {
        who.require(Role::User)?;
        let _slot = self.memory_slot().await;
        let (request, queue) = compute(move || {
            let (bytes, spec) = (&spec, intake::spec::parse(SPEC_NAME, &spec)?);
            let text = intake::text::decode(SPEC_NAME, bytes)?.to_string();
            let plan = intake::plan(&spec, &files, &selection)
                .and_then(|plan| check_queueable(&plan).map(|()| plan))
                .map_err(|error| intake::spec::locate(error, SPEC_NAME, &text))?;
            Ok((Request { spec: text, plan }, spec.queue))
        })
        .await?;
        self.enqueue(request, queue, None, who).await
    }

    /// Queues a plan that the sender made.
    pub async fn submit(&self, submission: Submission, who: &Identity) -> Result<Scheduled> {
        who.require(Role::User)?;
        let _slot = self.memory_slot().await;
        let (request, queue) = compute(move || {
            let Submission { plan, queue, spec, .. } = submission;
            intake::validate(&plan)?;
            intake::validate_queue(&queue)?;
            check_queueable(&plan)?;
            if let Some(name) =
                plan.measure.reference.as_ref().filter(|it| !plan.may_have_variant(it))
            {
                let name = brief(name);
                return Err(Error::Invalid(format!(
                    "the reference `{name}` is none of the plan's variants"
                )));
            }
            if spec.as_ref().is_some_and(|text| text.len() > limits::SPEC_BYTES) {
                let most = limits::size(limits::SPEC_BYTES);
                return Err(Error::TooLarge(format!(
                    "the spec is larger than the limit of {most}"
                )));
            }
            let spec = spec.unwrap_or_else(|| {
                intake::spec::to_toml(&Spec { queue: queue.clone(), ..intake::unplan(&plan).0 })
            });
            Ok((Request { spec, plan }, queue))
        })
        .await?;
        self.enqueue(request, queue, None, who).await
    }

    /// Queues the same plan on the same source, for the same host if it was aimed at one.
    pub async fn rerun(&self, id: &RunId, who: &Identity) -> Result<Scheduled> {
        who.require(Role::User)?;
        let record = self.record(id).await?;
        let _room = self.room_for(&record).await?;
        let (request, queue, pin) = match record.queued() {
            Some(queued @ Queued { ticket, group, .. }) => {
                let queue = QueueSpec {
                    labels: List(ticket.requirements.labels.clone()),
                    hosts: List(ticket.requirements.target.iter().cloned().collect()),
                    priority: ticket.priority,
                    time_limit: Some(ticket.time_limit),
                };
                let pin = self.store().read(Table::Parts, &pin_key(group)).await?;
                (self.request_of(queued).await?, queue, pin)
            }
            None => {
                let mut result = self.load(&record).await?;
                let pin = result.provenance.take().map(|known| known.pin);
                let request = request_in(result).ok_or_else(|| {
                    Error::Conflict(format!("run {id} holds only samples, so it cannot be rerun"))
                })?;
                check_queueable(&request.plan)?;
                let pin = pin.filter(|pin| fits(pin, &request.plan));
                (request, QueueSpec::default(), pin)
            }
        };
        self.enqueue(request, queue, pin, who).await
    }

    /// Also while the run is queued. None for samples from a CSV.
    pub async fn request(&self, id: &RunId) -> Result<Option<Request>> {
        let (app, record) = (self.clone(), self.record(id).await?);
        let room = self.room_for(&record).await?;
        room.run(async move {
            match record.queued() {
                Some(queued) => app.request_of(queued).await.map(Some),
                None => app.load(&record).await.map(request_in),
            }
        })
        .await
    }

    pub(super) async fn request_of(&self, queued: &Queued) -> Result<Request> {
        let stored = self.store().get(Table::Parts, &request_key(&queued.group[0])).await?;
        let stored = stored.ok_or_else(|| no_run(&queued.group[0]))?;
        compute(move || {
            require_known("this run", Features::in_plan_of(stored.as_bytes()))?;
            Ok(store::decode(&stored)?)
        })
        .await
    }

    async fn enqueue(
        &self,
        request: Request,
        queue: QueueSpec,
        pin: Option<Pin>,
        who: &Identity,
    ) -> Result<Scheduled> {
        let (scheduled, writes) = self.new_runs(request, queue, pin, &who.name)?;
        if !self.store().commit(writes).await? {
            return Err(Error::Conflict("two runs drew the same id; schedule it again".into()));
        }
        let hosts = scheduled.ids.len().max(1);
        tracing::info!(run = %scheduled.id, hosts, token = who.name, "scheduled a run");
        Ok(scheduled)
    }

    /// The writes that queue a run for each host, for the caller to commit.
    pub(super) fn new_runs(
        &self,
        request: Request,
        queue: QueueSpec,
        pin: Option<Pin>,
        owner: &str,
    ) -> Result<(Scheduled, Vec<Write>)> {
        let (config, now) = (&self.0.config, Timestamp::now());
        check_names("labels", &queue.labels)?;
        check_names("hosts", &queue.hosts)?;
        let mut targets: Vec<_> = queue.hosts.iter().cloned().map(Some).collect();
        targets.sort();
        targets.dedup();
        if targets.is_empty() {
            targets.push(None);
        }
        let group: Vec<_> = targets.iter().map(|_| RunId::new(now, rand::random())).collect();
        let id = group[0].clone();

        let mut writes = vec![Write::insert(Table::Parts, request_key(&id), &request)];
        let request_bytes = writes[0].bytes();
        writes.extend(pin.map(|pin| Write::insert(Table::Parts, pin_key(&group), &pin)));
        // Its budget alone must not put a run over the default limit.
        let default_limit =
            config.time_limit.0.max(request.plan.estimated_time().saturating_mul(2));
        let time_limit = queue.time_limit.unwrap_or(Span(default_limit));
        let features = Features::of_plan(&request.plan);
        require_known("this plan", features.clone())?;
        let summary = Summary::of(&RunResult::begin(id.clone(), now, None, request.plan));
        for (id, target) in group.iter().zip(targets) {
            let (labels, features) = (queue.labels.to_vec(), features.clone());
            let requirements = Requirements { labels, target, declined_by: Vec::new(), features };
            let ticket = Ticket::new(requirements, queue.priority, time_limit, config.attempts);
            let queued = Queued {
                ticket,
                group: group.clone(),
                request_bytes,
                latest: None,
                deleted: Vec::new(),
            };
            let record = Record {
                id: id.clone(),
                owner: owner.into(),
                created: now,
                started: None,
                finished: None,
                summary: summary.clone(),
                origin: Origin::Queued(queued.into()),
            };
            writes.extend(Edit::create(record).into_writes());
        }
        Ok((Scheduled { id, ids: if group.len() > 1 { group } else { Vec::new() } }, writes))
    }
}

fn request_in(result: RunResult) -> Option<Request> {
    Some(Request { spec: result.spec.unwrap_or_default(), plan: result.plan? })
}

/// Other agents build what is pinned, so a pin may narrow the plan's source but not replace it.
pub fn fits(pin: &Pin, plan: &Plan) -> bool {
    match (&plan.source, &pin.source) {
        (Source::Release { version: asked }, Source::Release { version }) => {
            version.starts_with(asked)
        }
        (Source::Git { address: asked, .. }, Source::Git { address, .. }) => address == asked,
        (
            Source::Tarball { address: asked, sha256: wanted },
            Source::Tarball { address, sha256 },
        ) => {
            let same =
                |wanted: &String| sha256.as_ref().is_some_and(|it| it.eq_ignore_ascii_case(wanted));
            address == asked && wanted.as_ref().is_none_or(same)
        }
        _ => false,
    }
}
