//! Times the page of a history with 100 points and with 10,000, in turns, on both stores:
//! `cargo bench -p patchbench-server --bench follow`.

#[path = "../tests/support/mod.rs"]
pub mod support;

use patchbench_history::farm::Follow;
use std::time::Instant;
use support::{Farm, Store, follows::history};

fn main() {
    for store in [Store::Sled, Store::Postgres] {
        let farms = [100, 10_000].map(|points| {
            let farm = Farm::new(store);
            let server = farm.serve(&[]);
            let id = server.admin().post("histories", &history(points)).json::<Follow>().id;
            (server.admin(), format!("/follows/{id}"), server, farm)
        });
        let mut times = [Vec::new(), Vec::new()];
        for side in [0, 1].repeat(101) {
            let ((client, page, ..), started) = (&farms[side], Instant::now());
            client.get(page).text();
            times[side].push(started.elapsed());
        }
        let [small, large] = times.map(|mut times| *times.select_nth_unstable(50).1);
        let ratio = large.div_duration_f64(small);
        println!("{store:?}, median page: {small:.2?} and {large:.2?}, {ratio:.2} times");
    }
}
