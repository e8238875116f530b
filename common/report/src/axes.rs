//! Decides a table's style and which axes label its rows and columns.

use crate::options::{Options, Style};
use crate::view::CellComparison;
use crate::words::{distinct, grouped};
use patchbench_model::Value;
use std::collections::{BTreeMap, HashMap};

pub(crate) struct Arrangement {
    pub style: Style,
    /// The axes with one value, as `name=value`.
    pub constant: Vec<String>,
    pub rows: Dimension,
    pub columns: Dimension,
}

/// The rows or the columns of a table.
pub(crate) struct Dimension {
    pub axes: Vec<String>,
    /// Each row's or column's value of each axis.
    pub labels: Vec<Vec<String>>,
    /// The row or column of each of the table's cells.
    pub places: Vec<usize>,
}

struct Axis<'a> {
    name: &'a String,
    /// Numbers in ascending order, other values as they came.
    values: Vec<String>,
    /// For each cell, an index into `values`.
    ranks: Vec<usize>,
    numeric: bool,
}

impl<'a> Axis<'a> {
    fn new(name: &'a String, cells: &[CellComparison]) -> Self {
        let of_cells = || cells.iter().map(|cell| cell.axes.get(name));
        let label = |value: Option<&Value>| value.map(Value::to_string).unwrap_or_default();
        let numeric = of_cells().all(|it| matches!(it, Some(Value::Int(_) | Value::Float(_))));
        let mut values = distinct(of_cells().map(label));
        if numeric {
            let number = |text: &str| text.parse().unwrap_or(f64::NAN);
            values.sort_by(|a, b| number(a).total_cmp(&number(b)));
        }
        let rank_of: HashMap<&String, usize> = values.iter().zip(0..).collect();
        let ranks = of_cells().map(|value| rank_of[&label(value)]).collect();
        Self { name, values, ranks, numeric }
    }
}

impl Dimension {
    fn new(axes: &[&Axis], cells: usize) -> Self {
        let ranks = |cell: usize| axes.iter().map(|axis| axis.ranks[cell]).collect::<Vec<_>>();
        let sorted = BTreeMap::from_iter(grouped((0..cells).map(|cell| (ranks(cell), cell))));
        let (mut labels, mut places) = (Vec::new(), vec![0; cells]);
        for (ranks, members) in sorted {
            members.into_iter().for_each(|cell| places[cell] = labels.len());
            labels.push(axes.iter().zip(ranks).map(|(axis, it)| axis.values[it].clone()).collect());
        }
        Self { axes: axes.iter().map(|axis| axis.name.clone()).collect(), labels, places }
    }
}

pub(crate) fn arrange(cells: &[CellComparison], options: &Options) -> Arrangement {
    let names = distinct(cells.iter().flat_map(|cell| cell.axes.keys()));
    let (varying, constant): (Vec<_>, Vec<_>) =
        names.into_iter().map(|name| Axis::new(name, cells)).partition(|it| it.values.len() > 1);
    let named = |names: &[String]| -> Vec<&Axis> {
        names.iter().filter_map(|name| varying.iter().find(|axis| axis.name == name)).collect()
    };
    let (mut rows, mut columns) = (named(&options.rows), named(&options.columns));
    let is_free =
        |axis: &&Axis| !options.rows.contains(axis.name) && !options.columns.contains(axis.name);
    let mut free: Vec<&Axis> = varying.iter().filter(is_free).collect();

    let product: f64 = varying.iter().map(|axis| axis.values.len() as f64).product();
    let is_dense = varying.len() >= 2 && cells.len() as f64 >= 0.75 * product;
    let style = options.style.unwrap_or(if is_dense || !columns.is_empty() {
        Style::Matrix
    } else if cells.iter().all(|cell| cell.variants.len() == 1) {
        Style::Diff
    } else {
        Style::Versions
    });

    if style == Style::Matrix && columns.is_empty() && varying.len() >= 2 && !free.is_empty() {
        let clients = free.iter().position(|axis| axis.name == "clients");
        columns.push(free.remove(clients.unwrap_or(free.len() - 1)));
    }
    // Kinds, such as logged and unlogged, make better groups of rows than sizes do.
    free.sort_by_key(|axis| axis.numeric);
    rows.extend(free);

    let (mut by_row, mut by_column) =
        (Dimension::new(&rows, cells.len()), Dimension::new(&columns, cells.len()));
    // Axes that barely cross would fill a grid with blanks, quadratically.
    if by_row.labels.len() * by_column.labels.len() > 1000.max(8 * cells.len()) {
        rows.append(&mut columns);
        (by_row, by_column) =
            (Dimension::new(&rows, cells.len()), Dimension::new(&[], cells.len()));
    }
    let constant =
        constant.iter().map(|axis| format!("{}={}", axis.name, axis.values[0])).collect();
    Arrangement { style, constant, rows: by_row, columns: by_column }
}
