use crate::support::follows::{Pretender, commit, history, plan};
use crate::support::{Client, Farm, Store, stress};
use patchbench_history::farm::{
    Follow, FollowDetails, FollowPage, Listing, NewBisection, NewFollow, QueuedBisection,
};
use patchbench_model::farm::RunState;
use patchbench_model::value::List;
use patchbench_model::{RunId, Source};
use patchbench_testkit::eventually;

on_both_stores!(a_slowdown_is_named_although_the_server_restarts);

const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-2/follows.jsonl");

fn new_follow() -> NewFollow {
    NewFollow { plan: plan(), queue: Default::default(), every: "1s".parse().unwrap(), title: None }
}

fn follow(client: &Client) -> RunId {
    client.post("follows", &new_follow()).json::<Follow>().id
}

fn details(client: &Client, id: &RunId) -> FollowDetails {
    client.get(&format!("follows/{id}")).json()
}

fn work_until(
    agent: &mut Pretender,
    id: &RunId,
    holds: impl Fn(&FollowDetails) -> bool,
) -> FollowDetails {
    eventually("the follow to get there", || {
        Some(details(&agent.agent.client, id)).filter(&holds).or_else(|| {
            agent.work();
            None
        })
    })
}

fn has_outcome(details: &FollowDetails) -> bool {
    details.bisections.first().is_some_and(|it| it.ended.is_some())
}

fn a_slowdown_is_named_although_the_server_restarts(farm: Farm) {
    let server = farm.serve(&[]);
    let (id, mut agent) = (follow(&server.admin()), Pretender::new(server.admin(), "bench"));
    work_until(&mut agent, &id, |it| it.follow.points == 1);
    eventually("two looks at a branch that has not moved", || {
        agent.work();
        (agent.lookups == 3).then_some(())
    });
    assert_eq!(stress::all_runs(&server.admin()).len(), 1);

    (agent.head, agent.slow_from, agent.broken) = (8, 7, vec![4]);
    work_until(&mut agent, &id, |it| it.bisections.first().is_some_and(|it| it.runs.len() == 2));
    assert!(!server.admin().get(&format!("/follows/{id}/feed")).text().contains("<entry>"));
    drop(server);
    let server = farm.serve(&[]);
    agent.agent.client = server.admin();
    let found = work_until(&mut agent, &id, has_outcome);
    let bisection = &found.bisections[0];
    assert_eq!(bisection.outcome.as_ref().unwrap().culprit, Some(commit(7).id));
    assert_eq!(agent.runs, [(0, 0), (0, 8), (0, 8), (0, 4), (0, 6), (0, 7), (6, 7)]);
    let runs = stress::all_runs(&server.admin());
    assert!(runs.iter().all(|run| run.priority < 0));
    assert_eq!(runs[0].target.as_deref(), Some("bench"));

    let headline =
        "select-only is slower since 0000700007 (Change &lt;b&gt;7&lt;/b&gt; &amp; more)";
    let bisection = format!("/bisections/{}", bisection.id);
    for page in ["/follows", &format!("/follows/{id}"), &format!("/follows/{id}/feed"), &bisection]
    {
        let page = server.admin().get(page).text();
        assert!(page.contains(headline) && !page.contains("<b>7"), "{page}");
    }
    assert!(server.admin().get(&format!("{bisection}/mail")).text().contains(&commit(7).id));
}

#[test]
fn several_servers_fire_each_step_once() {
    let farm = Farm::new(Store::Postgres);
    let servers = [0, 1, 2].map(|_| farm.serve(&[]));
    let id = follow(&servers[0].admin());
    work_until(&mut Pretender::new(servers[1].admin(), "first"), &id, |it| it.follow.points == 1);
    std::thread::scope(|scope| {
        for (index, server) in servers.iter().cycle().take(6).enumerate() {
            let (mut agent, id) = (Pretender::new(server.admin(), &format!("agent{index}")), &id);
            (agent.head, agent.slow_from) = (2, 2);
            scope.spawn(move || work_until(&mut agent, id, has_outcome));
        }
    });
    let found = details(&servers[2].admin(), &id);
    assert_eq!((found.follow.points, found.bisections.len()), (2, 1));
    assert_eq!(stress::all_runs(&servers[0].admin()).len(), 5);
}

#[test]
fn a_step_that_fresh_rounds_do_not_confirm_stays_out_of_the_feed() {
    let farm = Farm::new(Store::Sled);
    let server = farm.serve(&[]);
    let (id, mut agent) = (follow(&server.admin()), Pretender::new(server.admin(), "bench"));
    work_until(&mut agent, &id, |it| it.follow.points == 1);
    (agent.head, agent.broken) = (1, vec![1]);
    let failed = work_until(&mut agent, &id, |it| it.follow.points == 2).shown.remove(1).comparison;
    assert_eq!((failed.changes, failed.failure.unwrap()), (vec![], "cannot compile".into()));

    (agent.head, agent.slow_from) = (2, 2);
    work_until(&mut agent, &id, |it| it.follow.points == 3);
    agent.slow_from = usize::MAX;
    work_until(&mut agent, &id, has_outcome);
    assert_eq!(agent.runs, [(0, 0), (0, 1), (0, 2), (0, 2)]);
    assert!(server.admin().get(&format!("/follows/{id}")).text().contains("not confirmed"));
    assert!(!server.admin().get(&format!("/follows/{id}/feed")).text().contains("<entry>"));
}

#[test]
fn a_follow_moves_to_another_store_and_ends_with_its_run() {
    let farms = [Store::Sled, Store::Postgres].map(Farm::new);
    let server = farms[0].serve(&[]);
    let (id, mut agent) = (follow(&server.admin()), Pretender::new(server.admin(), "bench"));
    work_until(&mut agent, &id, |it| it.follow.points == 1);
    agent.head = 1;
    let before = work_until(&mut agent, &id, |it| it.follow.state() == "measuring");
    let file = farms[0].path("export");
    farms[0].run(&["export", file.to_str().unwrap()]);
    farms[1].run(&["import", file.to_str().unwrap()]);

    let server = farms[1].serve(&[]);
    let client = server.admin();
    assert_eq!(details(&client, &id), before);
    for _ in 0..2 {
        assert_eq!(
            client.post(&format!("follows/{id}/end"), &()).json::<Follow>().state(),
            "ended"
        );
    }
    assert_eq!(client.run(&before.follow.branch.unwrap().run.unwrap()).state, RunState::Cancelled);
    assert_eq!(Pretender::new(client.clone(), "bench").ask(), None);
    assert_eq!(client.get("follows").json::<FollowPage>().follows[0].points, 1);
}

#[test]
fn a_stored_bisection_goes_on() {
    let farm = Farm::new(Store::Sled);
    farm.run(&["import", FIXTURE]);
    let server = farm.serve(&[]);
    let id = server.admin().get("follows").json::<FollowPage>().follows.remove(0).id;
    let mut agent = Pretender::new(server.admin(), "bench");
    (agent.head, agent.slow_from) = (8, 7);
    let outcome = work_until(&mut agent, &id, has_outcome).bisections.remove(0).outcome;
    assert_eq!(outcome.unwrap().culprit, Some(commit(7).id));
}

#[test]
fn a_lookup_goes_to_a_matching_agent_until_one_answers() {
    let farm = Farm::new(Store::Sled);
    let server = farm.serve(&["--lease", "1h"]);
    let client = server.admin();
    let mut new = NewBisection { plan: plan(), queue: Default::default(), good: commit(0).id };
    new.queue.hosts = List(vec!["bench".into()]);
    let start = || client.post("bisections", &new).json::<QueuedBisection>().id;
    let show = |id: &RunId| client.get(&format!("bisections/{id}")).json::<QueuedBisection>();
    let (id, mut agent) = (start(), Pretender::new(server.admin(), "bench"));
    agent.head = 4;
    assert_eq!(Pretender::new(server.admin(), "other").ask(), None);

    let declined = agent.ask().unwrap();
    assert_eq!(agent.ask(), None);
    agent.answer(&declined, Listing::Declined("not allowed".into())).text();
    assert_eq!(show(&id).problem.unwrap(), "not allowed");
    let lookup = agent.ask().unwrap();
    agent.answer(&declined, agent.listing(&declined)).text();
    let odd = patchbench_history::Commit { id: "--upload-pack=x".into(), ..commit(1) };
    for commits in [vec![], vec![commit(0)], vec![commit(0), odd]] {
        agent.answer(&lookup, Listing::Commits(commits)).assert_refused(400, "commits");
    }
    assert_eq!(show(&id).runs, []);
    for _ in 0..2 {
        agent.answer(&lookup, agent.listing(&lookup)).text();
    }
    let [run] = &show(&id).runs[..] else { panic!() };
    client.post(&format!("runs/{run}/cancel"), &()).text();
    let ended = eventually("its end", || Some(show(&id)).filter(|it| it.ended.is_some()));
    assert_eq!((ended.outcome, ended.runs.len()), (None, 1));

    let id = start();
    agent.answer(&agent.ask().unwrap(), Listing::Failed("no such ref".into())).text();
    assert!(client.get(&format!("/bisections/{id}")).text().contains("No such ref."));
}

#[test]
fn what_cannot_be_followed_is_refused() {
    let farm = Farm::new(Store::Sled);
    let [agent, user] = ["agent", "user"].map(|role| farm.token(role, role));
    let server = farm.serve(&[]);
    let refused = |change: fn(&mut NewFollow), words| {
        let mut new = new_follow();
        change(&mut new);
        server.admin().post("follows", &new).assert_refused(400, words);
    };
    refused(|it| it.every = "10ms".parse().unwrap(), "interval");
    refused(|it| it.plan.measure.hunt = true, "hunt");
    refused(|it| it.plan.source = Source::Release { version: "18".into() }, "git repository");
    refused(|it| it.queue.hosts = List(vec!["a".into(), "b".into()]), "one host");
    refused(|it| it.title = Some("a\nb".into()), "title");
    let odd = NewBisection { plan: plan(), queue: Default::default(), good: "--all".into() };
    server.admin().post("bisections", &odd).assert_refused(400, "-");

    server.client("").post("follows", &new_follow()).assert_refused(401, "token");
    server.client(&agent).post("follows", &new_follow()).assert_refused(403, "role");
    let id = follow(&server.client(&user));
    server.client(&agent).post(&format!("follows/{id}/end"), &()).assert_refused(403, "role");
    server.client(&user).post(&format!("lookups/{id}"), &()).assert_refused(403, "role");
    server.admin().get(&format!("bisections/{id}")).assert_refused(404, "no bisection");
}

#[test]
fn a_history_is_stored_once_and_read_in_pages() {
    let farm = Farm::new(Store::Sled);
    let server = farm.serve(&[]);
    let (client, mut history) = (server.admin(), history(250));
    let stored: Follow = client.post("histories", &history).json();
    assert_eq!(client.post("histories", &history).json::<Follow>(), stored);
    for (query, range) in [("", 150..250), ("?before=150", 50..150), ("?before=50", 0..50)] {
        let page: FollowDetails = client.get(&format!("follows/{}{query}", stored.id)).json();
        assert_eq!((page.first as usize, &page.shown[..]), (range.start, &history.points[range]));
    }
    let page = client.get(&format!("/follows/{}", stored.id)).text();
    assert!(page.contains("select-only: tps over commits") && page.contains("?before=150"));
    history.points.pop();
    client.post("histories", &history).assert_refused(409, "another history");
}
