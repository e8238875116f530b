//! The driver against a real server and the real pgbench.

mod differential;
mod options;
mod paired;
mod parsing;
mod reconnecting;
mod sessions;
mod suite;

use patchbench_driver::{Load, Script, Target};
use patchbench_model::Protocol;
use patchbench_testkit::{Postgres, USER};
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};

const PROTOCOLS: [Protocol; 3] = [Protocol::Simple, Protocol::Extended, Protocol::Prepared];

fn load(text: &str) -> Load {
    Load::of(Script::parse("test.sql", text).unwrap())
}

fn target(postgres: &Postgres, database: &str) -> Target {
    let files = postgres.socket_dir().into();
    Target { socket: postgres.socket(), user: USER.into(), database: database.into(), files }
}

fn seeded_runner(cases: u32) -> TestRunner {
    let config = Config { cases, failure_persistence: None, ..Config::default() };
    TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha))
}

#[track_caller]
fn assert_says(error: impl ToString, words: &str) {
    let message = error.to_string();
    assert!(message.contains(words) && !message.contains('\n'), "{message:?} lacks {words:?}");
}
