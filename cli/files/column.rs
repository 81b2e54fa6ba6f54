//! Takes one vector, or a whole matrix, out of a text table. Where two readings fit, it asks and does not guess.

use std::ops::Range;

use anyhow::{Context, Result, anyhow, bail, ensure};
use remgpu_client::Complex64;

use super::number::{self, Decimal, is_number};
use super::summary::{self, Totals};
use super::table::{NO_DELIMITER, Row, Table, detect_delimiter};
use super::{Array, Column, TextOptions};

/// A cell and its line.
type Cell<'a> = (usize, &'a str);

/// Some columns of a table, row by row.
struct Numbers {
    values: Vec<Complex64>,
    shape: Vec<u64>,
    /// Some value was written with an imaginary part.
    is_complex: bool,
}

/// What a table held, and what the user should check.
pub(super) struct Reading {
    pub array: Array,
    pub warnings: Vec<String>,
}

pub(super) fn read(
    text: &str,
    column: Option<Column<'_>>,
    options: &TextOptions,
) -> Result<Reading> {
    let table = choose_table(text, column.is_some(), options)?;
    read_minding_totals(table, options, |table| {
        settle(table, column, options)?;
        let is_one_row = column.is_none()
            && table.headers().all(|names| names.len() == 1)
            && matches!(&table.rows[..], [only] if only.cells.iter().all(|cell| is_number(cell)));
        if is_one_row {
            return parse_columns(table, 0..table.width, vec![table.width as u64], options);
        }
        let index = choose_column(table, column)?;
        parse_columns(table, index..index + 1, vec![table.rows.len() as u64], options)
    })
}

pub(super) fn read_all(text: &str, options: &TextOptions) -> Result<Reading> {
    let table = choose_table(text, true, options)?;
    read_minding_totals(table, options, |table| {
        settle(table, None, options)?;
        // pandas and R write a first column of row labels, under an empty name.
        let first = usize::from(table.headers().any(|names| matches!(names[..], ["", _, ..])));
        ensure!(table.width > first, "it has no numbers besides its row labels");
        let shape = vec![table.rows.len() as u64, (table.width - first) as u64];
        parse_columns(table, first..table.width, shape, options)
    })
}

/// Has `parse` take numbers from the table, and deals with any rows that sum up the others.
fn read_minding_totals(
    mut table: Table,
    options: &TextOptions,
    parse: impl Fn(&mut Table) -> Result<Numbers>,
) -> Result<Reading> {
    let lines = summary::lines(&table.rows);
    let warning = match (options.totals, &lines[..]) {
        (Some(Totals::Keep), _) | (_, []) => None,
        (Some(Totals::Drop), _) => {
            table.leave_out(&lines);
            Some(format!("these lines were left out as totals: {lines:?}"))
        }
        (None, _) => summary::doubt(&table.rows),
    };
    let is_in_doubt = options.totals.is_none() && warning.is_some();
    // A row of totals may be why the table cannot be read.
    let Numbers { values, shape, is_complex } =
        parse(&mut table).map_err(|error| match &warning {
            Some(warning) => anyhow!("{error:#}\nnote: {warning}"),
            None => error,
        })?;
    if is_in_doubt {
        summary::refuse(&table.rows, &values)?;
    }
    let array = match is_complex {
        true => Array::new(values, shape, false),
        false => Array::new(values.iter().map(|value| value.re).collect(), shape, false),
    };
    let title = table.doubtful_title().filter(|row| row.line > options.skip.unwrap_or(0));
    let title_warning = title.map(|Row { line, .. }| {
        format!(
            "line {line} was taken for a title; write nan for its missing values if it is data, or \
             give --skip {line} if it is not"
        )
    });
    Ok(Reading { array, warnings: title_warning.into_iter().chain(warning).collect() })
}

/// Checks that the rows are alike, and that the first is no header.
fn settle(table: &mut Table, column: Option<Column<'_>>, options: &TextOptions) -> Result<()> {
    if let Some(row) = table.ragged_row() {
        bail!("line {} has {} of the table's {} columns", row.line, row.cells.len(), table.width);
    }
    if options.skip.is_none() {
        settle_numeric_header(table, column)?;
    }
    Ok(())
}

fn parse_columns(
    table: &Table,
    columns: Range<usize>,
    shape: Vec<u64>,
    options: &TextOptions,
) -> Result<Numbers> {
    let cells: Vec<_> = table
        .rows
        .iter()
        .flat_map(|row| columns.clone().map(|index| (row.line, cell(row, index))))
        .collect();
    let decimal = options.decimal.map_or_else(|| choose_decimal(&cells, table), Ok)?;
    let parse = |&(line, cell): &Cell<'_>| {
        ensure!(
            !cell.is_empty(),
            "line {line} has no value in this column; write nan for a missing one"
        );
        number::parse(cell, decimal)
            .with_context(|| format!("line {line}: {cell:.60?} is not a number in float64's range"))
    };
    let (values, is_complex): (Vec<_>, Vec<bool>) =
        cells.iter().map(parse).collect::<Result<_>>()?;
    Ok(Numbers { values, shape, is_complex: is_complex.contains(&true) })
}

fn cell(row: &Row, index: usize) -> &str {
    row.cells.get(index).map_or("", String::as_str)
}

/// Lines like `1,5` may be two columns or one number.
fn choose_table(text: &str, wants_column: bool, options: &TextOptions) -> Result<Table> {
    let skip = options.skip.unwrap_or(0);
    let comma_is_decimal = options.decimal == Some(Decimal::Comma);
    let delimiter = options.delimiter.unwrap_or_else(|| detect_delimiter(text, comma_is_decimal));
    let table = Table::parse(text, delimiter, skip)?;
    if delimiter != b',' || options.delimiter.is_some() || table.width == 1 {
        return Ok(table);
    }
    let is_one_number = |row: &Row| is_number(&row.cells[0]);
    let whole = Table::parse(text, NO_DELIMITER, skip).ok();
    let Some(whole) = whole.filter(|whole| {
        whole.rows.len() == table.rows.len() && whole.rows.iter().all(is_one_number)
    }) else {
        return Ok(table);
    };
    let has_one_name = whole.above.last().is_some_and(|row| !row.cells[0].contains([',', ' ']));
    if table.headers().next().is_some()
        || options.decimal == Some(Decimal::Point) && table.ragged_row().is_none()
    {
        Ok(table)
    } else if table.ragged_row().is_some() || has_one_name || comma_is_decimal {
        Ok(whole)
    } else if wants_column {
        Ok(table)
    } else {
        let Row { line, cells, .. } = &whole.rows[0];
        bail!(
            "line {line}: {:?} is ambiguous; give --decimal comma if the comma is a decimal mark, \
             --column if it separates columns, or --delimiter none if it separates thousands",
            cells[0]
        )
    }
}

/// A first row like `id,2024` has numbers, but not where the rows below have theirs.
fn settle_numeric_header(table: &mut Table, column: Option<Column<'_>>) -> Result<()> {
    let [first, rest @ ..] = &table.rows[..] else { return Ok(()) };
    let stands_out = |index: usize| {
        !is_number(cell(first, index)) && rest.iter().all(|row| is_number(cell(row, index)))
    };
    if rest.is_empty()
        || table.headers().next().is_some()
        || !first.cells.iter().any(|cell| is_number(cell))
        || !(0..table.width).any(stands_out)
    {
        return Ok(());
    }
    let is_named_there = column
        .is_some_and(|column| first.cells.iter().any(|cell| cell == column.label))
        && column.is_some_and(|column| {
            column.label.parse().is_ok_and(|n: usize| n > table.width) || !is_number(column.label)
        });
    let line = first.line;
    ensure!(
        is_named_there,
        "line {line} is ambiguous: give --skip {line} if it is a header, or --skip {} if it is data",
        line - 1
    );
    let header = table.rows.remove(0);
    table.above.push(header);
    Ok(())
}

fn choose_column(table: &Table, column: Option<Column<'_>>) -> Result<usize> {
    let names = table.headers().last().unwrap_or_default();
    let listed = if names.is_empty() { format!("1 to {}", table.width) } else { names.join(", ") };
    let label = match column {
        Some(Column { label, is_shared }) if table.width > 1 || !is_shared => label.trim(),
        _ => {
            let has_numbers =
                |&index: &usize| table.rows.iter().any(|row| is_number(cell(row, index)));
            return match (0..table.width).filter(has_numbers).collect::<Vec<_>>()[..] {
                [only] => Ok(only),
                _ => bail!(
                    "it has {} columns ({listed:.200}); choose one with --column",
                    table.width
                ),
            };
        }
    };
    let matching = |is_same: fn(&str, &str) -> bool| {
        let within = |names: Vec<&str>| {
            (0..names.len()).filter(|&index| is_same(names[index], label)).collect::<Vec<_>>()
        };
        table.headers().map(within).find(|found| !found.is_empty())
    };
    let named =
        matching(|a, b| a == b).or_else(|| matching(|a, b| a.to_lowercase() == b.to_lowercase()));
    let numbered = label.parse().ok().filter(|number: &usize| (1..=table.width).contains(number));
    match (named.as_deref(), numbered) {
        (Some(&[index]), _) => Ok(index),
        (Some(_), None) => bail!("several columns are named {label:?}; choose one by its number"),
        (_, Some(number)) => Ok(number - 1),
        (None, None) => bail!(
            "it has no column {label:?}; its columns are {listed:.200}, and numbers count from 1"
        ),
    }
}

/// Goes by the cells that only one mark can explain: this column's, else the table's.
fn choose_decimal(cells: &[Cell<'_>], table: &Table) -> Result<Decimal> {
    let only = |decimal, other, &(_, cell): &Cell<'_>| {
        cell.contains([',', '.'])
            && number::parse(cell, decimal).is_some()
            && number::parse(cell, other).is_none()
    };
    let witnesses = |cells: &[Cell<'_>]| {
        [(Decimal::Point, Decimal::Comma), (Decimal::Comma, Decimal::Point)].map(
            |(decimal, other)| {
                cells.iter().find(|cell| only(decimal, other, cell)).map(|&(line, _)| line)
            },
        )
    };
    match witnesses(cells) {
        [Some(point), Some(comma)] => {
            bail!("line {point} has a decimal point, but line {comma} has a decimal comma")
        }
        [Some(_), None] => return Ok(Decimal::Point),
        [None, Some(_)] => return Ok(Decimal::Comma),
        [None, None] => {}
    }
    let Some((line, doubtful)) =
        cells.iter().find(|(_, cell)| cell.contains([',', '.']) && is_number(cell))
    else {
        return Ok(Decimal::Point);
    };
    let everything: Vec<_> = table
        .rows
        .iter()
        .flat_map(|row| row.cells.iter().map(|cell| (row.line, cell.as_str())))
        .collect();
    match (witnesses(&everything), doubtful.contains(',')) {
        ([_, None], false) | ([Some(_), None], true) => Ok(Decimal::Point),
        ([None, Some(_)], true) => Ok(Decimal::Comma),
        _ => bail!(
            "line {line}: {doubtful:?} is ambiguous, as its mark may separate thousands; give --decimal point or --decimal comma"
        ),
    }
}
