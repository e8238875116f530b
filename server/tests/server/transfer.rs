//! Large bodies, and peers that stall.

use crate::support::{Farm, Store, padded, round};
use patchbench_model::{RunResult, Status};
use patchbench_testkit::eventually;
use std::io::{Read, Write};

const LARGE: usize = 12 << 20;

#[test]
fn peers_that_stall_are_cut_off() {
    let farm = Farm::new(Store::Sled);
    let large = padded(1, LARGE);
    farm.serve(&[]).admin().push(&large).text();
    let server = farm.serve(&["--idle-timeout", "1s"]);
    let client = server.admin();
    let mut download = client.stall("GET", &format!("runs/{}/result", large.id), 0);
    download.read_exact(&mut [0; 1]).unwrap();
    let mut upload = client.stall("POST", "results", LARGE);
    // The server may have lost patience already.
    let _ = upload.write_all(&vec![b' '; LARGE / 4]);
    let mut silent = std::net::TcpStream::connect(download.peer_addr().unwrap()).unwrap();
    assert_eq!(silent.read(&mut [0; 1]).unwrap(), 0);
    let _ = upload.read_to_end(&mut Vec::new());

    let holds_a_spool = || {
        let open = std::fs::read_dir(format!("/proc/{}/fd", server.process.0.id())).unwrap();
        let mut files = open.flatten().filter_map(|it| it.path().read_link().ok());
        files.any(|file| file.to_string_lossy().ends_with("(deleted)"))
    };
    eventually("the server to let go", || (!holds_a_spool()).then_some(()));
    let mut received = Vec::new();
    let _ = download.read_to_end(&mut received);
    assert!(received.len() < LARGE);
}

#[test]
fn a_large_journal_is_read_as_the_library_reads_it() {
    let farm = Farm::new(Store::Sled);
    let (server, mut head) = (farm.serve(&[]), padded(1, LARGE));
    (head.status, head.finished) = (Status::Unfinished, None);
    let line = serde_json::to_vec(&round(1, 2)).unwrap();
    let file = [b"\xef\xbb\xbf", &head.to_json()[..], b"\n", &line, b"\n", &line[..50]].concat();
    server.admin().send("POST", "results", "text/plain", &file).text();
    let stored = server.admin().result(&head.id);
    assert!(stored.trials.len() == 30 && stored == RunResult::parse(&file).unwrap());
}

#[test]
fn stalled_peers_hold_up_nobody_and_large_bodies_arrive_whole() {
    let farm = Farm::new(Store::Sled);
    let server = farm.serve(&["--idle-timeout", "1h"]);
    let (client, results) = (server.admin(), [1, 2, 3].map(|number| padded(number, 3 << 20)));
    let _uploads = [(); 5].map(|()| {
        let mut upload = client.stall("POST", "results", 128 << 20);
        upload.write_all(&vec![b' '; 2 << 20]).unwrap();
        upload
    });
    std::thread::scope(|scope| {
        for result in &results {
            scope.spawn(|| client.push(result).text());
        }
    });
    let _downloads =
        [(); 5].map(|()| client.stall("GET", &format!("runs/{}/result", results[0].id), 0));
    for result in &results {
        assert!(client.result(&result.id) == *result);
    }
}
