//! Finds rows such as "Total" and "Mean", which sum up a table and are not part of its data.
//!
//! A label alone proves nothing, as a firm may be called Total. So a row is refused only if its
//! values also are what its label says. Otherwise it stays data, and the user is told.

use anyhow::{Result, bail};
use remgpu_client::Complex64;

use super::table::Row;

/// A table's summary is looked for in this many of its last rows.
const MOST_SUMMARY_ROWS: usize = 12;
const MOST_LABEL_WORDS: usize = 3;

const SUM_WORDS: &str = "total totals subtotal sum sums σ ∑ totale totaal totaux totalt somme \
    summe gesamt gesamtsumme gesamtergebnis insgesamt suma soma summa razem итого всего 合计 总计 合計 総計 합계";
const MEAN_WORDS: &str =
    "mean average avg mittelwert durchschnitt moyenne promedio média gemiddelde среднее 平均";
/// pandas calls a margin "All", whichever way it was computed.
const SUM_OR_MEAN_LABELS: &str = "all overall";
/// These often stand beside a total, but say too little alone: Max is also a name.
const OTHER_WORDS: &str = "min minimum max maximum median count n std stdev sd variance";

/// What the user has said of rows that are labelled as totals.
#[derive(Clone, Copy, clap::ValueEnum)]
pub(super) enum Totals {
    /// Leave them out
    Drop,
    /// Read them as data
    Keep,
}

#[derive(Clone, Copy, PartialEq)]
enum Statistic {
    Sum,
    Mean,
    SumOrMean,
    Other,
}

/// A cell that names a statistic.
struct Label<'a> {
    text: &'a str,
    statistic: Statistic,
}

impl<'a> Label<'a> {
    fn of(row: &'a Row) -> Option<Self> {
        let label = |text: &'a String| Some(Self { text, statistic: statistic_named(text)? });
        row.cells.iter().filter_map(label).min_by_key(|label| label.statistic == Statistic::Other)
    }

    /// Only a label of a sum or a mean.
    fn of_total(row: &'a Row) -> Option<Self> {
        Self::of(row).filter(|label| label.statistic != Statistic::Other)
    }
}

/// Takes "Total", "GRAND TOTAL:", "Sum of sales" and "Mean (kg)".
fn statistic_named(cell: &str) -> Option<Statistic> {
    // Nearly all cells are numbers, and this keeps them cheap.
    if cell.bytes().all(|byte| byte.is_ascii_digit() || b"+-.,eE".contains(&byte)) {
        return None;
    }
    let cell = cell.to_lowercase();
    let is_separator = |letter: char| !letter.is_alphanumeric() && letter != '∑';
    let words: Vec<_> = cell.split(is_separator).filter(|word| !word.is_empty()).collect();
    let has_one_of = |list: &str| list.split(' ').any(|known| words.contains(&known));
    if words.len() > MOST_LABEL_WORDS {
        None
    } else if has_one_of(MEAN_WORDS) {
        Some(Statistic::Mean)
    } else if has_one_of(SUM_WORDS) {
        Some(Statistic::Sum)
    } else if words.len() == 1 && has_one_of(SUM_OR_MEAN_LABELS) {
        Some(Statistic::SumOrMean)
    } else {
        has_one_of(OTHER_WORDS).then_some(Statistic::Other)
    }
}

/// How many of the last rows name a statistic.
fn labelled_at_end(rows: &[Row]) -> usize {
    rows.iter().rev().take_while(|row| Label::of(row).is_some()).count()
}

/// The lines that are labelled as sums or means, and those of other statistics beside them at the end.
pub(super) fn lines(rows: &[Row]) -> Vec<usize> {
    let (body, end) = rows.split_at(rows.len() - labelled_at_end(rows));
    // A table in which every row names a statistic is a table of statistics.
    if body.is_empty() {
        return Vec::new();
    }
    let is_total = |row: &&Row| Label::of_total(row).is_some();
    let end = if end.iter().any(|row| is_total(&row)) { end } else { &[] };
    body.iter().filter(is_total).chain(end).map(|row| row.line).collect()
}

/// What to tell the user of the last row that is labelled as a sum or a mean.
pub(super) fn doubt(rows: &[Row]) -> Option<String> {
    let (row, label) = rows.iter().rev().find_map(|row| Some((row, Label::of_total(row)?)))?;
    Some(format!(
        "line {} ({:.60?}) counts as data; --totals drop leaves it out, and --totals keep ends this warning",
        row.line, label.text
    ))
}

/// Fails if one of the last rows sums up the data. `values` has equally many values from each row.
pub(super) fn refuse(rows: &[Row], values: &[Complex64]) -> Result<()> {
    let width = values.len() / rows.len();
    let values_of = |index: usize| &values[index * width..][..width];
    // The data may itself end in a row such as "Max", so each place for its end is tried.
    for end in rows.len() - labelled_at_end(rows).min(MOST_SUMMARY_ROWS)..rows.len() {
        // A grand total does not count the subtotals.
        let is_data = |&index: &usize| Label::of_total(&rows[index]).is_none();
        let data: Vec<_> = (0..end).filter(is_data).map(values_of).collect();
        for (index, row) in rows.iter().enumerate().skip(end) {
            if let Some(label) = Label::of_total(row)
                && sums_up(values_of(index), &data, label.statistic)
            {
                bail!(
                    "line {} ({:.60?}) sums up the rows above it; give --totals drop to leave it \
                     out, or --totals keep if it is data",
                    row.line,
                    label.text
                );
            }
        }
    }
    Ok(())
}

fn sums_up(row: &[Complex64], data: &[&[Complex64]], statistic: Statistic) -> bool {
    let is_summary = |(column, &value): (usize, &Complex64)| {
        // Spreadsheets leave missing values out.
        let present = || data.iter().map(|row| row[column]).filter(|value| !value.is_nan());
        let sum: Complex64 = present().sum();
        let mean = sum / present().count() as f64;
        match statistic {
            Statistic::Sum => is_rounded_from(value, sum),
            Statistic::Mean => is_rounded_from(value, mean),
            Statistic::SumOrMean => is_rounded_from(value, sum) || is_rounded_from(value, mean),
            Statistic::Other => false,
        }
    };
    // Zeros add up to zero by chance.
    row.iter().any(|value| value.norm() > 0.0) && row.iter().enumerate().all(is_summary)
}

/// Files hold values as they were shown, so both the total and its terms may have been rounded.
fn is_rounded_from(shown: Complex64, exact: Complex64) -> bool {
    let rounded = |decimals| (exact.re * 10f64.powi(decimals)).round() / 10f64.powi(decimals);
    (shown - exact).norm() <= 1e-3 * exact.norm()
        || (0..=6).any(|decimals| shown == rounded(decimals).into())
}
