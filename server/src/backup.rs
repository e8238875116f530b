//! Export and import: one line of JSON for each row, between a header and a checksum.

use crate::app::{App, is_same_record};
use crate::store::{Error, FORMAT, Store, Table, Write};
use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write as _};
use std::path::Path;

/// Rows are imported in commits of about this size.
const BATCH_BYTES: usize = 4 << 20;

#[derive(Serialize, Deserialize)]
struct Header {
    patchbench_export: u64,
}

#[derive(Serialize, Deserialize)]
struct Row<'a> {
    table: Table,
    key: String,
    #[serde(borrow)]
    value: &'a RawValue,
}

/// Of the rows' lines.
#[derive(Serialize, Deserialize)]
struct Trailer {
    crc32: u32,
}

fn line(value: &impl Serialize) -> io::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(value)?;
    line.push(b'\n');
    Ok(line)
}

/// Returns the number of runs. An earlier file of that name is replaced only by a whole one.
pub async fn export(store: &dyn Store, path: &Path) -> Result<usize> {
    ensure!(!path.exists() || path.is_file(), "it is not a regular file");
    let folder = path.parent().filter(|it| !it.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let mut file = BufWriter::new(tempfile::NamedTempFile::new_in(folder)?);
    file.write_all(&line(&Header { patchbench_export: FORMAT.into() })?)?;
    let (mut checksum, mut runs) = (crc32fast::Hasher::new(), 0);
    let mut write_row = |table, key: &str, value: &str| {
        let line = line(&Row { table, key: key.into(), value: serde_json::from_str(value)? })?;
        checksum.update(&line);
        runs += usize::from(table == Table::Runs);
        file.write_all(&line)
    };
    store.dump(&mut write_row).await?;
    file.write_all(&line(&Trailer { crc32: checksum.finalize() })?)?;
    let file = file.into_inner().map_err(|error| error.into_error())?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    File::open(folder)?.sync_all()?;
    Ok(runs)
}

/// Adds the rows that the store lacks, and returns the number of new runs. The whole file is
/// checked first, and an import that was cut short can be repeated.
pub async fn import(app: &App, path: &Path) -> Result<usize> {
    let (store, mut rows) = (app.store(), Rows::open(path)?);
    while let Some(row) = rows.next()? {
        let stored = store.get(row.table, &row.key).await?;
        let is_same = |(stored, new): (&String, &String)| {
            stored == new || (row.table == Table::Runs && is_same_record(stored, new))
        };
        ensure!(
            stored.as_ref().zip(row.value.as_ref()).is_none_or(is_same),
            "the store has a different {} among its {}; nothing was imported, use an empty store",
            row.key,
            row.table.name()
        );
    }
    app.distrust_index().await?;
    let (mut rows, mut batch, mut bytes, mut runs) = (Rows::open(path)?, Vec::new(), 0, 0);
    while let Some(row) = rows.next()? {
        if store.get(row.table, &row.key).await?.is_none() {
            runs += usize::from(row.table == Table::Runs);
            bytes += row.bytes();
            batch.push(row);
        }
        if bytes > BATCH_BYTES {
            insert(store, std::mem::take(&mut batch)).await?;
            bytes = 0;
        }
    }
    insert(store, batch).await?;
    app.complete_index().await?;
    Ok(runs)
}

async fn insert(store: &dyn Store, rows: Vec<Write>) -> Result<()> {
    ensure!(store.commit(rows).await?, "the store changed meanwhile; import again");
    Ok(())
}

struct Rows {
    file: BufReader<File>,
    checksum: crc32fast::Hasher,
}

impl Rows {
    fn open(path: &Path) -> Result<Self> {
        let (mut file, mut line) = (BufReader::new(File::open(path)?), Vec::new());
        file.by_ref().take(4096).read_until(b'\n', &mut line)?;
        let header: Header = serde_json::from_slice(&line)
            .ok()
            .context("this is not a file that `server export` wrote; unpack it if compressed")?;
        ensure!(header.patchbench_export <= FORMAT.into(), Error::Newer(header.patchbench_export));
        Ok(Self { file, checksum: crc32fast::Hasher::new() })
    }

    fn next(&mut self) -> Result<Option<Write>> {
        let mut line = Vec::new();
        self.file.read_until(b'\n', &mut line)?;
        if let Ok(Row { table, key, value }) = serde_json::from_slice(&line) {
            self.checksum.update(&line);
            return Ok(Some(Write::insert(table, key, &value)));
        }
        let is_last = self.file.fill_buf()?.is_empty();
        match serde_json::from_slice(&line) {
            Ok(Trailer { crc32 }) if is_last && crc32 == self.checksum.clone().finalize() => {
                Ok(None)
            }
            _ => bail!("this export is damaged or cut short; nothing was imported"),
        }
    }
}
