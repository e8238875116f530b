use crate::support::{Agent, Farm, PATCH, SPEC, Server, Store, finished, round, stress};
use patchbench_model::farm::{AgentPage, AgentState, Order, Release, RunState, RunView};
use patchbench_model::farm::{Scheduled, Standing};
use patchbench_model::{Event, Failure, Outcome, Pin, Source, Status, Trial, limits};

on_both_stores!(a_run_goes_from_the_queue_to_its_report, a_fleet_completes_each_run_once);

fn start() -> (Server, Farm) {
    let farm = Farm::new(Store::Sled);
    (farm.serve(&[]), farm)
}

fn a_run_goes_from_the_queue_to_its_report(farm: Farm) {
    let server = farm.serve(&[]);
    let (client, mut agent) = (server.admin(), Agent::new(server.admin(), "bench"));
    assert!(agent.claim().is_none());
    let id = client.schedule("");
    client.get(&format!("runs/{id}/report")).assert_refused(409, "queued");

    let missed = client.post("claims", &agent.claim).json();
    let attempt = agent.claim().unwrap();
    assert_eq!(attempt.assignment, missed);
    assert!(agent.claim().is_none());
    attempt.beat(0, &["one", "two"]);
    assert_eq!(attempt.beat(1, &["two", "three"]).next_line, 3);
    assert_eq!(client.get(&format!("runs/{id}/log")).text(), "one\ntwo\nthree\n");
    assert_eq!(client.run(&id).progress.unwrap().step, "round 1");
    let agents = client.get("agents").json::<AgentPage>().agents;
    assert_eq!((agents[0].state, &agents[0].run), (AgentState::Busy, &Some(id.clone())));

    let events: Vec<_> = (0..10).map(|index| round(1, index)).collect();
    let next = |first, events| attempt.deliver(first, events).json::<Standing>().next_event;
    assert_eq!([next(0, &events[..2]), next(1, &events[1..4]), next(5, &events[5..])], [2, 4, 4]);
    attempt.deliver(4, &events[..1]).assert_refused(400, "twice");
    attempt.deliver(4, &[finished(Status::Done), round(1, 4)]).assert_refused(400, "last event");
    assert_eq!(client.result(&id).trials.len(), 40);
    assert_eq!(next(0, &events), 10);
    attempt.finish(Status::Done);

    let run = client.run(&id);
    assert_eq!(
        (run.state, run.trials, run.faster, run.progress),
        (RunState::Done, 100, true, None)
    );
    assert_eq!(
        attempt.beat(0, &[]),
        Standing { order: Order::Abandon, next_event: 11, next_line: 3 }
    );
    client.post(&format!("runs/{id}/cancel"), &()).assert_refused(409, "already ended");
}

fn a_fleet_completes_each_run_once(farm: Farm) {
    let count = if farm.postgres.is_some() { 2 } else { 1 };
    let servers: Vec<_> = (0..count).map(|_| farm.serve(&["--lease", "10s"])).collect();
    let clients: Vec<_> = servers.iter().map(Server::admin).collect();
    assert_eq!(stress::work_off_queue(&clients, 8, 20), 21);
}

#[test]
fn runs_go_by_priority_to_agents_that_match() {
    let (server, _farm) = start();
    let client = server.admin();
    let queues =
        ["", "priority = 5", "priority = 9\nlabels = 'big'", "priority = 9\nhosts = 'c-host'"];
    let [plain, urgent, labelled, aimed] = queues.map(|queue| client.schedule(queue));
    let takes = |name, machine: &str, labels: &[&str]| {
        let mut agent = Agent::new(server.admin(), name);
        agent.claim.machine = machine.into();
        agent.claim.labels = labels.iter().map(|label| label.to_string()).collect();
        agent.claim().map(|attempt| attempt.assignment.run)
    };
    assert_eq!(takes("a", "1", &[]), Some(urgent));
    assert_eq!(takes("b", "1", &["big"]), None);
    assert_eq!(takes("b", "2", &["big", "new"]), Some(labelled));
    assert_eq!(takes("c", "3", &[]), Some(aimed));
    assert_eq!(takes("d", "4", &[]), Some(plain));
    let page: AgentPage = client.get("agents?limit=2&cursor=a").json();
    assert_eq!((page.agents[0].name.as_str(), page.next.as_deref()), ("b", Some("c")));
}

#[test]
fn the_first_pin_holds_for_other_hosts_retries_and_reruns() {
    let (server, _farm) = start();
    let client = server.admin();
    let scheduled: Scheduled = client.submit(&format!("{SPEC}[queue]\nhosts = ['a', 'b']")).json();
    assert_eq!(client.run(&scheduled.id).siblings, scheduled.ids[1..]);
    let [mut a, mut b] = ["a", "b"].map(|name| Agent::new(server.admin(), name));
    let (first, second) = (a.claim().unwrap(), b.claim().unwrap());
    let pin = |source| Pin { source, commits: Default::default() };
    let release = |version: &str| pin(Source::Release { version: version.into() });
    first
        .post("pin", &pin(Source::Dir { path: "src".into() }))
        .assert_refused(400, "another source");
    assert_eq!(first.post("pin", &release("18.1")).json::<Pin>(), release("18.1"));
    assert_eq!(second.post("pin", &release("18.2")).json::<Pin>(), release("18.1"));

    second.post("release", &Release::GiveBack("shutting down".into())).text();
    assert_eq!(b.claim().unwrap().assignment.pin, Some(release("18.1")));
    first.finish(Status::Done);
    let again: Scheduled = client.post(&format!("runs/{}/rerun", scheduled.id), &()).json();
    let rerun = a.claim().unwrap().assignment;
    assert_eq!((rerun.run, rerun.pin), (again.id, Some(release("18.1"))));
}

#[test]
fn a_cancelled_run_keeps_its_machine_until_the_agent_has_stopped() {
    let (server, _farm) = start();
    let (client, mut agent) = (server.admin(), Agent::new(server.admin(), "bench"));
    let cancel = |id| client.post(&format!("runs/{id}/cancel"), &()).json::<RunView>();
    let [waiting, running, next] =
        ["", "priority = 2", "priority = 1"].map(|it| client.schedule(it));
    assert_eq!(cancel(&waiting).state, RunState::Cancelled);
    let attempt = agent.claim().unwrap();
    assert!(cancel(&running).stopping);
    assert_eq!(attempt.beat(0, &[]).order, Order::Stop);
    assert!(agent.claim().is_none());
    attempt.deliver(0, &[round(1, 0), finished(Status::Interrupted)]).text();
    assert_eq!(
        (client.run(&running).state, client.run(&running).trials),
        (RunState::Cancelled, 10)
    );
    assert_eq!(agent.claim().unwrap().assignment.run, next);
}

#[test]
fn a_failed_build_is_a_result_and_a_declined_run_goes_elsewhere() {
    let (server, _farm) = start();
    let client = server.admin();
    let [mut a, mut b] = ["a", "b"].map(|name| Agent::new(server.admin(), name));
    let broken = client.schedule("");
    let status = Status::Failed(Failure { cause: "v1 does not build".into(), log: "x.c:1".into() });
    a.claim().unwrap().finish(status.clone());
    assert_eq!(
        (client.run(&broken).state, client.result(&broken).status),
        (RunState::Failed, status)
    );
    assert!(b.claim().is_none());

    let (unwanted, decline) = (client.schedule(""), Release::Decline("not allowed".into()));
    a.claim().unwrap().post("release", &decline).text();
    assert!(a.claim().is_none());
    b.claim().unwrap().post("release", &decline).text();
    let run = client.run(&unwanted);
    assert_eq!(
        (run.state, run.reason.unwrap()),
        (RunState::Failed, "b declined it: not allowed".into())
    );
}

#[test]
fn a_control_gives_its_agent_a_noise_floor() {
    let (server, _farm) = start();
    let (client, mut agent) = (server.admin(), Agent::new(server.admin(), "bench"));
    client.submit(&SPEC.replace("patches = [\"v1/\"]", "")).text();
    let attempt = agent.claim().unwrap();
    let trial = |index: u32| {
        let outcome = Outcome::Samples([("tps".into(), 1000.0 + f64::from(index * 7 % 5))].into());
        Trial { round: index / 2, cell: 0, variant: index as usize % 2, mode: None, outcome }
    };
    let trials = Event::Trials { trials: (0..40).map(trial).collect(), measuring_seconds: 1.0 };
    attempt.deliver(0, &[trials, finished(Status::Done)]).text();
    let floor = client.get("agents").json::<AgentPage>().agents[0].noise_floor.unwrap();
    assert!(0.0 < floor && floor < 0.02, "{floor}");
}

#[test]
fn a_log_is_cut_at_its_limit() {
    let (server, _farm) = start();
    let id = server.admin().schedule("");
    let attempt = Agent::new(server.admin(), "bench").claim().unwrap();
    attempt.beat(0, &["", &"é".repeat(limits::LOG_BYTES / 2)]);
    assert_eq!(attempt.beat(2, &["more"]).next_line, 3);
    let log = server.admin().get(&format!("runs/{id}/log")).text();
    assert!(log.ends_with("é\n[a log is kept up to 4 MiB]\n"));
}

#[test]
fn what_cannot_run_is_refused_when_it_is_scheduled() {
    let (server, _farm) = start();
    let client = server.admin();
    for source in ["dir = 'src'", "git = '../pg'", "git = 'file:///pg'", "tarball = 'pg.tar.gz'"] {
        client
            .submit(&SPEC.replace("release = \"18\"", source))
            .assert_refused(400, "bench.toml:4");
    }
    let prebuilt = SPEC.replace("patches = [\"v1/\"]", "install = '/opt/pg'");
    client.submit(&prebuilt).assert_refused(400, "path on the agent");
    client.submit(&SPEC.replace("title", "titel")).assert_refused(400, "title");
    let (spec, patch) = (["spec", "bench.toml", SPEC], ["file", "v1/a.patch", PATCH]);
    client.upload("runs", &[spec]).assert_refused(400, "v1");
    client.upload("runs", &[patch]).assert_refused(400, "no `spec` part");
    client.post("runs", &SPEC).assert_refused(400, "multipart/form-data");
    assert!(stress::all_runs(&client).is_empty());

    let narrowed: Scheduled =
        client.upload("runs?variant=v1&axis=clients=1,8", &[spec, patch]).json();
    assert_eq!(client.run(&narrowed.id).cells, 2);
    client.submit(&SPEC.replace("release = \"18\"", "git = 'https://example.org/pg.git'")).text();
}
