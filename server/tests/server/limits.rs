//! The limits on a request's size, from both sides.

use crate::support::{Client, Farm, PATCH, SPEC, Store, result};
use patchbench_model::{Status, limits};
use std::io::{BufRead, BufReader};

/// The status line that a request gets for announcing `length` bytes, before it has sent any.
fn announce(client: &Client, route: &str, length: usize) -> String {
    BufReader::new(client.stall("POST", route, length)).lines().next().unwrap().unwrap()
}

#[test]
fn a_result_may_fill_its_limit_and_no_more() {
    let farm = Farm::new(Store::Sled);
    let server = farm.serve(&[]);
    let mut padded = result(1, 3, Status::Done).to_json();
    padded.resize(limits::RESULT_BYTES, b' ');
    assert!(
        server.admin().send("POST", "results", "application/json", &padded).text().contains("id")
    );
    assert!(announce(&server.admin(), "results", limits::RESULT_BYTES + 1).contains("413"));
}

#[test]
fn an_upload_may_nearly_fill_its_limit_and_no_more() {
    let farm = Farm::new(Store::Sled);
    let server = farm.serve(&[]);
    let notes = "x".repeat(limits::UPLOAD_BYTES - 1024);
    let parts =
        [["spec", "bench.toml", SPEC], ["file", "v1/a.patch", PATCH], ["file", "notes", &notes]];
    assert!(server.admin().upload("runs", &parts).text().contains("id"));
    assert!(announce(&server.admin(), "runs", limits::UPLOAD_BYTES + 1).contains("413"));
}
