//! Kills the server and a command while they delete and compact. It panics at any other loss.

use super::stress::{NO_RATE_LIMIT, all_runs};
use super::{Agent, Client, Farm, padded, round};
use patchbench_model::{RunId, Status};
use patchbench_testkit::Running;
use std::collections::BTreeMap;
use std::process::Stdio;
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

/// Most of the log must be waste for a server to compact it by itself.
const DOOMED_BYTES: usize = 400 << 10;
const KEPT_BYTES: usize = 20 << 10;

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Stored,
    Deleted,
    /// The kill took the answer.
    Either,
}

pub struct Tally {
    pub kept: usize,
    pub deleted: usize,
    /// The kills that left half a new log behind.
    pub cut_compactions: usize,
}

fn run(number: u64) -> patchbench_model::RunResult {
    padded(number, if number.is_multiple_of(2) { KEPT_BYTES } else { DOOMED_BYTES })
}

pub fn during_deletion(farm: &Farm, kills: u64) -> Tally {
    let measured = measure_one(&farm.serve(&[]).admin());
    let (mut fates, mut cut_compactions) = (BTreeMap::new(), 0);
    let new_log = farm.path("data/records.log.new");
    for kill in 0..kills {
        let server = farm.serve(&NO_RATE_LIMIT);
        let (client, (progress, deleted)) = (server.admin(), mpsc::channel());
        thread::scope(|scope| {
            let fates = &mut fates;
            scope.spawn(move || push_and_delete(&client, fates, progress));
            deleted.recv().expect("a deletion succeeds");
            let command = Running::start(farm.command(&["compact"]).stderr(Stdio::null()));
            let started = Instant::now();
            while farm.postgres.is_none() && !new_log.exists() && started.elapsed().as_secs() < 5 {
                thread::sleep(Duration::from_millis(1));
            }
            // Short lives end in the copying, and long ones in the swap or the new index.
            thread::sleep(Duration::from_micros(
                kill * 7919 % [3_000, 30_000, 300_000][kill as usize % 3],
            ));
            drop((command, server));
        });
        cut_compactions += usize::from(new_log.exists());
    }

    // This also waits for a commit that PostgreSQL is finishing for the last server.
    farm.run(&["compact"]);
    let server = farm.serve(&[]);
    let client = server.admin();
    assert_eq!(everything_of(&client, &measured.0), measured.1);
    let mut present = vec![measured.0];
    for (number, fate) in fates.iter().rev() {
        let expected = run(*number);
        match client.get(&format!("runs/{}", expected.id)).status {
            404 => assert!(*fate != Fate::Stored, "run {number} is lost"),
            _ => {
                assert!(*fate != Fate::Deleted, "run {number} is back");
                assert!(client.result(&expected.id) == expected, "run {number} differs");
                present.push(expected.id);
            }
        }
    }
    assert_eq!(all_runs(&client).into_iter().map(|run| run.id).collect::<Vec<_>>(), present);
    assert_eq!(client.find("q=made&ended=true&limit=500"), present[..present.len().min(500)]);
    let count = |wanted| fates.values().filter(|fate| **fate == wanted).count();
    Tally { kept: count(Fate::Stored), deleted: count(Fate::Deleted), cut_compactions }
}

/// Until the server is gone.
fn push_and_delete(client: &Client, fates: &mut BTreeMap<u64, Fate>, progress: mpsc::Sender<()>) {
    for number in fates.len() as u64.. {
        let result = run(number);
        fates.insert(number, Fate::Either);
        let mut answer = client.push(&result);
        let is_doomed = number % 2 == 1;
        if is_doomed && answer.status == 200 {
            answer = client.delete(&format!("runs/{}", result.id));
        }
        if answer.status == 0 {
            return;
        }
        answer.text();
        fates.insert(number, if is_doomed { Fate::Deleted } else { Fate::Stored });
        if is_doomed {
            let _ = progress.send(());
        }
    }
}

/// A run from the queue has rows of other kinds than a pushed one.
fn measure_one(client: &Client) -> (RunId, [String; 2]) {
    let id = client.schedule("");
    let attempt = Agent::new(client.clone(), "a").claim().unwrap();
    attempt.beat(0, &["building"]);
    attempt.deliver(0, &[round(1, 0)]).text();
    attempt.finish(Status::Done);
    let everything = everything_of(client, &id);
    (id, everything)
}

fn everything_of(client: &Client, id: &RunId) -> [String; 2] {
    ["result", "log"].map(|part| client.get(&format!("runs/{id}/{part}")).text())
}
