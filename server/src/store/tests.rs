use super::log::FILE_NAME;
use super::*;
use patchbench_testkit::Postgres;
use std::fs;
use std::path::Path;
use std::sync::Arc;

fn put(key: &str, value: &str) -> Write {
    Write::put(Table::Runs, key, &value)
}

async fn value(store: &dyn Store, key: &str) -> Option<String> {
    store.read(Table::Runs, key).await.unwrap()
}

async fn keys(store: &dyn Store, range: Range) -> Vec<String> {
    store.scan(Table::Runs, range).await.unwrap().into_iter().map(|(key, _)| key).collect()
}

/// What every store must do. The two handles stand for two processes.
async fn suite(one: Arc<dyn Store>, other: Arc<dyn Store>) {
    expectations_guard_the_whole_commit(&*one, &*other).await;
    scans_follow_byte_order(&*one).await;
    a_dump_leaves_out_pulses_and_sessions(&*one).await;
    no_concurrent_increment_is_lost([one.clone(), other.clone()]).await;
    compaction_frees_space_and_keeps_what_is_written_meanwhile(one, other).await;
}

async fn compaction_frees_space_and_keeps_what_is_written_meanwhile(
    one: Arc<dyn Store>,
    other: Arc<dyn Store>,
) {
    // Random, since PostgreSQL compresses.
    let noise: String = (0..100_000).map(|_| format!("{:016x}", rand::random::<u64>())).collect();
    one.commit(vec![put("large", &noise)]).await.unwrap();
    assert_eq!(
        other.sizes(Table::Runs, Range::all()).await.unwrap().pop(),
        Some(("large".into(), 1_600_002))
    );
    one.commit(vec![Write::delete(Table::Runs, "large")]).await.unwrap();
    let Compacted { before, after } = other.compact().await.unwrap();
    assert!(before - after > 1_500_000, "{before} to {after}");

    for (compacting, writing) in [(one.clone(), other.clone()), (other.clone(), one.clone())] {
        let compactions = tokio::spawn(async move {
            for _ in 0..3 {
                compacting.compact().await.unwrap();
            }
        });
        let mut previous = writing.get(Table::Runs, "n").await.unwrap();
        while !compactions.is_finished() {
            let write = Write::put(Table::Runs, "n", &rand::random::<u64>());
            let expected = std::mem::replace(&mut previous, write.value.clone());
            assert!(writing.commit(vec![write.replacing(expected)]).await.unwrap());
        }
        compactions.await.unwrap();
        for store in [&one, &other] {
            assert_eq!(store.get(Table::Runs, "n").await.unwrap(), previous);
            assert_eq!(keys(&**store, Range::under("f")).await, ["f/B", "f/a", "f/é"]);
        }
    }
    assert_eq!(one.read(Table::Liveness, "k").await.unwrap(), Some(1));
}

async fn expectations_guard_the_whole_commit(one: &dyn Store, other: &dyn Store) {
    let large = "\0'é😀".repeat(50_000);
    assert!(one.commit(vec![put("a", &large).replacing(None)]).await.unwrap());
    assert_eq!(value(other, "a").await, Some(large.clone()));
    let delete = || Write::delete(Table::Runs, "a");
    for stale in [None, Some(encode(&"other"))] {
        for write in [put("a", "new"), delete()] {
            let writes = vec![put("0", "x"), write.replacing(stale.clone()), put("b", "x")];
            assert!(!other.commit(writes).await.unwrap());
        }
    }
    assert_eq!(keys(one, Range::all()).await, ["a"]);
    assert!(other.commit(vec![delete().replacing(Some(encode(&large)))]).await.unwrap());
    assert_eq!(value(one, "a").await, None);
}

async fn scans_follow_byte_order(store: &dyn Store) {
    let sorted = ["f", "f/B", "f/a", "f/é", "f0", "g/a"];
    assert!(store.commit(sorted.iter().rev().map(|key| put(key, "")).collect()).await.unwrap());
    assert_eq!(keys(store, Range::all()).await, sorted);
    assert_eq!(keys(store, Range::under("f")).await, sorted[1..4]);
    let last_two = Range { descending: true, limit: 2, ..Range::under("f") };
    assert_eq!(keys(store, last_two).await, ["f/é", "f/a"]);
    assert!(keys(store, Range { after: "z".into(), ..Range::under("f") }).await.is_empty());
}

async fn a_dump_leaves_out_pulses_and_sessions(store: &dyn Store) {
    let writes =
        [Table::Liveness, Table::Sessions, Table::Tokens].map(|table| Write::put(table, "k", &1));
    assert!(store.commit(writes.into()).await.unwrap());
    assert_eq!(store.read(Table::Liveness, "k").await.unwrap(), Some(1));
    let mut tables = Vec::new();
    let mut note = |table, _: &str, _: &str| {
        tables.push(table);
        Ok(())
    };
    store.dump(&mut note).await.unwrap();
    assert_eq!(tables, [&[Table::Tokens][..], &[Table::Runs; 6]].concat());
}

async fn no_concurrent_increment_is_lost(stores: [Arc<dyn Store>; 2]) {
    let mut tasks = tokio::task::JoinSet::new();
    for store in stores.clone().into_iter().cycle().take(20) {
        tasks.spawn(async move {
            loop {
                let old = store.get(Table::Holds, "n").await.unwrap();
                let count: u32 = old.as_deref().map_or(0, |old| decode(old).unwrap());
                let write = Write::put(Table::Holds, "n", &(count + 1)).replacing(old);
                if store.commit(vec![write]).await.unwrap() {
                    break;
                }
            }
        });
    }
    tasks.join_all().await;
    assert_eq!(stores[0].read(Table::Holds, "n").await.unwrap(), Some(20));
}

#[tokio::test]
async fn sled_passes_the_suite() {
    let folder = tempfile::tempdir().unwrap();
    let server = SledStore::open(folder.path()).unwrap();
    suite(Arc::new(server), Arc::new(SledStore::open_for_command(folder.path()).unwrap())).await;
}

#[tokio::test]
async fn postgres_passes_the_suite_and_refuses_a_newer_schema() {
    let postgres = Postgres::start();
    let url = postgres.url("postgres");
    let (one, other) = tokio::join!(PostgresStore::open(&url), PostgresStore::open(&url));
    suite(Arc::new(one.unwrap()), Arc::new(other.unwrap())).await;

    let upgrade = "INSERT INTO patchbench_migrations VALUES (99, 'later', now(), true, '', 0)";
    postgres.query("postgres", upgrade);
    assert!(matches!(PostgresStore::open(&url).await, Err(Error::Newer(99))));
}

/// The log's bytes after each of two commits.
async fn two_commits(folder: &Path) -> [Vec<u8>; 2] {
    let store = SledStore::open(folder).unwrap();
    store.commit(vec![put("a", "first")]).await.unwrap();
    let first = fs::read(folder.join(FILE_NAME)).unwrap();
    store.commit(vec![put("b", "second"), put("c", "second")]).await.unwrap();
    [first, fs::read(folder.join(FILE_NAME)).unwrap()]
}

#[tokio::test]
async fn a_power_cut_inside_a_commit_loses_only_that_commit() {
    let folder = tempfile::tempdir().unwrap();
    let [first, both] = two_commits(folder.path()).await;
    for cut in (first.len()..both.len()).step_by(9) {
        // The file's length may reach the disk before its bytes, or after.
        let zeroed = [&both[..cut], &vec![0; both.len() - cut]].concat();
        for torn in [&both[..cut], &zeroed] {
            fs::write(folder.path().join(FILE_NAME), torn).unwrap();
            let store = SledStore::open_for_command(folder.path()).unwrap();
            assert!(store.commit(vec![put("d", "later")]).await.unwrap());
            assert_eq!(keys(&store, Range::all()).await, ["a", "d"]);
        }
    }
}

#[tokio::test]
async fn an_index_that_is_ahead_or_damaged_is_rebuilt() {
    let folder = tempfile::tempdir().unwrap();
    let [first, _] = two_commits(folder.path()).await;
    fs::write(folder.path().join(FILE_NAME), first).unwrap();
    assert_eq!(keys(&SledStore::open(folder.path()).unwrap(), Range::all()).await, ["a"]);
    for file in ["db", "conf"] {
        fs::write(folder.path().join("index").join(file), [7; 5000]).unwrap();
        assert_eq!(keys(&SledStore::open(folder.path()).unwrap(), Range::all()).await, ["a"]);
    }
}

#[tokio::test]
async fn a_damaged_or_newer_log_is_refused_and_left_as_it_is() {
    let folder = tempfile::tempdir().unwrap();
    let log = folder.path().join(FILE_NAME);
    let [first, both] = two_commits(folder.path()).await;
    let open_with = |at: usize, byte| {
        let mut bytes = both.clone();
        bytes[at] = byte;
        fs::write(&log, &bytes).unwrap();
        let opened = SledStore::open_for_command(folder.path());
        assert_eq!(fs::read(&log).unwrap(), bytes);
        opened
    };
    let newline = both.iter().position(|byte| *byte == b'\n').unwrap();
    assert!(matches!(open_with(newline - 1, b'9'), Err(Error::Newer(9))));
    assert!(matches!(open_with(newline + 20, b'?'), Err(Error::Damaged(_))));
    let rotten_value = open_with(first.len() - 2, b'?').unwrap();
    assert!(matches!(rotten_value.get(Table::Runs, "a").await, Err(Error::Damaged(_))));
    assert!(matches!(rotten_value.compact().await, Err(Error::Damaged(_))));
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2, "only the log and the index");
}

#[tokio::test]
async fn a_command_leaves_the_format_alone_while_an_earlier_server_runs() {
    let folder = tempfile::tempdir().unwrap();
    let log = folder.path().join(FILE_NAME);
    let has_format =
        |n| fs::read(&log).unwrap().starts_with(format!("patchbench records {n}").as_bytes());
    fs::write(&log, "patchbench records 1\n").unwrap();
    let earlier_server = fs::File::open(folder.path()).unwrap();
    earlier_server.lock().unwrap();

    let store = SledStore::open_for_command(folder.path()).unwrap();
    let term = || vec![Write::put(Table::Terms, "a", &1)];
    assert!(store.commit(vec![put("a", "first")]).await.unwrap());
    for error in [store.commit(term()).await.unwrap_err(), store.compact().await.unwrap_err()] {
        assert!(error.to_string().contains("earlier release"), "{error}");
    }
    assert!(has_format(1));
    earlier_server.unlock().unwrap();
    assert!(store.commit(term()).await.unwrap());
    assert!(has_format(FORMAT));
}
