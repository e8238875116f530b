use crate::support::{Farm, Store, result, round, stress};
use patchbench_model::farm::{Pushed, RunPage, RunState};
use patchbench_model::{Percent, RunResult, Status, limits};
use patchbench_report::{Format, Options, Report, Style};
use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit};

on_both_stores!(a_push_can_be_repeated_and_extended_but_not_rewritten, kills_lose_nothing);

fn a_push_can_be_repeated_and_extended_but_not_rewritten(farm: Farm) {
    let server = farm.serve(&[]);
    let (alice, other) = (server.client(&farm.token("alice", "user")), server.admin());
    let changes = |result: &RunResult| alice.push(result).json::<Pushed>().changed;
    let (part, whole) = (result(1, 3, Status::Unfinished), result(1, 10, Status::Done));

    let journal =
        [result(1, 2, Status::Unfinished).to_json(), serde_json::to_vec(&round(1, 2)).unwrap()];
    alice.send("POST", "results", "text/plain", &journal.concat()).text();
    assert!(!changes(&part));
    other.push(&whole).assert_refused(409, "different result");
    let other_samples = RunResult { id: whole.id.clone(), ..result(2, 10, Status::Done) };
    alice.push(&other_samples).assert_refused(409, "different result");
    assert!(changes(&whole));
    assert!(!changes(&whole) && !changes(&part));
    alice.push(&result(1, 11, Status::Done)).assert_refused(409, "different result");

    assert_eq!(alice.result(&whole.id), whole);
    let runs = stress::all_runs(&alice);
    assert_eq!((runs.len(), runs[0].state, runs[0].faster), (1, RunState::Done, true));
    assert_eq!(runs[0].verdict, Some(Report::new(&whole, &Options::default()).unwrap().summary));
}

fn kills_lose_nothing(farm: Farm) {
    assert!(stress::kill_under_pushes(&farm, 5) >= 5);
}

#[test]
fn bad_results_are_refused_with_their_cause() {
    let farm = Farm::new(Store::Sled);
    let server = farm.serve(&[]);
    let client = server.admin();
    client.post("results", &"hello").assert_refused(400, "not a patchbench result");
    let mut doubled = result(1, 1, Status::Done);
    client.push(&RunResult { format: 99, ..doubled.clone() }).assert_refused(400, "upgrade");
    doubled.apply(round(1, 0));
    client.push(&doubled).assert_refused(400, "twice");
    assert!(stress::all_runs(&client).is_empty());
    client.get(&format!("runs/{}", doubled.id)).assert_refused(404, "no run");
    client.get("runs/nonsense").assert_refused(404, "24 lower-case hex digits");
    client.get("runs?state=lost").assert_refused(400, "queued");
    client.get("elsewhere").assert_refused(404, "openapi.json");
}

#[test]
fn a_report_is_what_the_library_renders() {
    let farm = Farm::new(Store::Sled);
    let server = farm.serve(&[]);
    let (client, result) = (server.admin(), result(1, 10, Status::Done));
    client.push(&result).text();
    let report = |query: &str| client.get(&format!("runs/{}/report?{query}", result.id));
    let plain = Report::new(&result, &Options::default()).unwrap();
    assert_eq!(report("format=&style=").text(), plain.render(Format::Text));

    let options = Options {
        style: Some(Style::Matrix),
        reference: Some("v1".into()),
        metric: Some("tps".into()),
        rows: vec!["clients".into()],
        columns: vec!["iterations".into()],
        intervals: true,
        evidence: true,
        margin: Some(Percent(5.0)),
        link: Some("https://example.org/".into()),
        in_reply_to: Some("<a@example.org>".into()),
    };
    let query = "style=matrix&reference=v1&metric=tps&row_axes=clients&column_axes=iterations\
                 &intervals=true&evidence&margin=5%25&link=https://example.org/\
                 &in_reply_to=%3Ca@example.org%3E";
    for format in Format::ALL {
        let expected = Report::new(&result, &options).unwrap().render(*format);
        assert_eq!(report(&format!("format={format}&{query}")).text(), expected);
    }
    report("format=pdf").assert_refused(400, "markdown");
    report("reference=v9").assert_refused(400, "v1");
}

#[test]
fn the_list_is_paged_and_filtered() {
    let farm = Farm::new(Store::Sled);
    let server = farm.serve(&[]);
    let client = server.admin();
    for number in 0..7 {
        let status = if number < 2 { Status::Interrupted } else { Status::Done };
        let title = format!("{} {number}", ["Even", "Odd"][number as usize % 2]);
        let mut result = RunResult { title, ..result(number, 1, status) };
        result.plan.as_mut().unwrap().thread = (number == 3).then(|| "5555".into());
        client.push(&result).text();
    }
    let titles = |page: &RunPage| page.runs.iter().map(|run| run.title.clone()).collect::<Vec<_>>();
    let page = |query: &str| client.get(&format!("runs?{query}")).json::<RunPage>();
    let first = page("q=EVEN+subxact&limit=2");
    assert_eq!(titles(&first), ["Even 6", "Even 4"]);
    let second = page(&format!("q=even&limit=2&cursor={}", first.next.unwrap()));
    assert_eq!(titles(&second), ["Even 2", "Even 0"]);
    assert_eq!(second.next, None);
    assert_eq!(titles(&page("state=cancelled")), ["Odd 1", "Even 0"]);
    assert_eq!(titles(&page("thread=5555")), ["Odd 3"]);
}

#[test]
fn a_full_disk_is_a_clear_error_that_clears() {
    let farm = Farm::new(Store::Sled);
    let server = farm.serve(&[]);
    let client = server.admin();
    let large = |number| RunResult {
        spec: Some("#".repeat(limits::LOG_BYTES)),
        ..result(number, 1, Status::Done)
    };
    let (pid, usual) = (Some(Pid::from_child(&server.process.0)), getrlimit(Resource::Fsize));
    let room_for_one = Rlimit { current: Some(limits::LOG_BYTES as u64 * 3 / 2), ..usual };
    prlimit(pid, Resource::Fsize, room_for_one).unwrap();
    client.push(&large(1)).text();
    client.push(&large(2)).assert_refused(507, "disk is full");
    assert_eq!(stress::all_runs(&client).len(), 1);

    prlimit(pid, Resource::Fsize, usual).unwrap();
    client.push(&large(2)).text();
    drop(server);
    let server = farm.serve(&[]);
    assert!([1, 2].map(large).iter().all(|it| server.admin().result(&it.id) == *it));
}
