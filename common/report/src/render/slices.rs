//! Splits a grid whose rows have more labels than a line has room for.

use super::ascii::ascii;
use crate::view::{Grid, Row};
use std::borrow::Cow;

const GAP: usize = 2;

/// One grid for each point of as many outer axes as must go, under a heading that names the point.
pub(super) fn by_outer_axes(grid: &Grid, room: usize) -> Vec<(String, Cow<'_, Grid>)> {
    let width = |(at, axis): (usize, &String)| {
        let texts = grid.rows.iter().map(|row| &row.labels[at]).chain([axis]);
        texts.map(|text| ascii(text).len() + GAP).max().unwrap_or(0)
    };
    let widths: Vec<usize> = grid.row_axes.iter().enumerate().map(width).collect();
    let fits = |outer: &usize| widths[*outer..].iter().sum::<usize>() <= room + GAP;
    let innermost = widths.len().saturating_sub(1);
    let outer = (0..innermost).find(fits).unwrap_or(innermost);
    if outer == 0 {
        return vec![(String::new(), Cow::Borrowed(grid))];
    }
    let inner = |row: &Row| Row {
        labels: row.labels[outer..].to_vec(),
        repeated: row.repeated.saturating_sub(outer),
        entries: row.entries.clone(),
    };
    let slice = |rows: &[Row]| {
        let point = grid.row_axes.iter().zip(&rows[0].labels).take(outer);
        let point: Vec<_> = point.map(|(axis, value)| format!("{axis}={value}")).collect();
        let slice = Grid {
            kind: grid.kind,
            caption: String::new(),
            row_axes: grid.row_axes[outer..].to_vec(),
            groups: grid.groups.clone(),
            rows: rows.iter().map(inner).collect(),
        };
        (point.join(", ") + ":", Cow::Owned(slice))
    };
    grid.rows.chunk_by(|_, row| row.repeated >= outer).map(slice).collect()
}
