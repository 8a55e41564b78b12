//! The sets of parameters that a study tries.

use std::{fmt::Display, ops::RangeInclusive, sync::Arc};

use arrow_array::{RecordBatch, StringArray};
use arrow_schema::DataType;
use shoal_data::{RowType, from_batch, to_batch};
use shoal_ecs::random::Random;

use crate::{Outcome, study::MOST_RUNS, values};

/// Sets of parameters. Each call multiplies those that are there.
///
/// A parameter goes by the name of its column, and values convert as in an import: only without loss.
/// They pass through serde, which resets a skipped field.
///
/// ```
/// # use shoal_study::Points;
/// #[derive(Clone, serde::Serialize, serde::Deserialize)]
/// struct Parameters { r0: f64, people: u32 }
///
/// let points = Points::list([Parameters { r0: 2.0, people: 1000 }])
///     .grid("people", [100, 10_000])?
///     .latin_hypercube([("r0", 1.0..=3.0)], 20, 1)?;
/// assert_eq!(points.as_slice().len(), 40);
/// # shoal_study::Outcome::Ok(())
/// ```
#[derive(Clone, Debug)]
pub struct Points<P>(Vec<P>);

fn data_type<'a>(points: &'a RecordBatch, name: &str) -> Outcome<&'a DataType> {
    let unknown = || {
        let known = Vec::from_iter(values::columns(points).map(|column| format!("`{}`", column.0)));
        format!("there is no parameter `{name}`; the parameters are {}", known.join(", "))
    };
    Ok(points.column_by_name(name).ok_or_else(unknown)?.data_type())
}

fn check_count(points: usize, each: usize) -> Outcome {
    match points.saturating_mul(each) {
        0 => Err("that leaves no set of parameters to run")?,
        1..=MOST_RUNS => Ok(()),
        _ => Err(format!("that makes more than {MOST_RUNS} sets of parameters"))?,
    }
}

impl<P: RowType + Clone> Points<P> {
    /// Just these. One is the base for a grid or a hypercube.
    pub fn list(points: impl IntoIterator<Item = P>) -> Self {
        Self(points.into_iter().collect())
    }

    /// Each point with each of these values of one parameter. The last `grid` varies fastest.
    pub fn grid(self, name: &str, values: impl IntoIterator<Item: Display>) -> Outcome<Self> {
        let values =
            Vec::from_iter(values.into_iter().take(MOST_RUNS + 1).map(|it| it.to_string()));
        self.times(values.len(), &[(name, values)])
    }

    /// Each point with each of `samples` combinations. Every range is cut into that many equal parts,
    /// and each part is drawn from once. A parameter that is a whole number takes whole values.
    pub fn latin_hypercube<'a>(
        self,
        ranges: impl IntoIterator<Item = (&'a str, RangeInclusive<f64>)>,
        samples: usize,
        seed: u64,
    ) -> Outcome<Self> {
        check_count(self.0.len(), samples)?;
        let (first, random, mut columns) =
            (to_batch([self.0[0].clone()])?, Random::new(seed), Vec::new());
        for (name, range) in ranges {
            let (data_type, (mut low, mut high)) = (data_type(&first, name)?, range.into_inner());
            if data_type.is_integer() {
                (low, high) = (low.ceil(), high.floor());
            }
            if !data_type.is_numeric() || low > high || !(high - low).is_finite() {
                Err(format!(
                    "`{name}` must be a number, with a finite range, from low to high, that holds some value of it"
                ))?;
            }
            let (parts, within) =
                (random.stream(name, ()).shuffled(0..samples as u64), random.dice(name));
            let value = |part: u64| {
                let share = (part as f64 + within.roll(part).f64()) / samples as f64;
                match data_type {
                    DataType::Float64 => (low + share * (high - low)).to_string(),
                    DataType::Float32 => ((low + share * (high - low)) as f32).to_string(),
                    _ => (low + share * (high - low + 1.0)).floor().min(high).to_string(),
                }
            };
            columns.push((name, parts.into_iter().map(value).collect()));
        }
        self.times(samples, &columns)
    }

    /// All of them, in the order in which they run.
    pub fn as_slice(&self) -> &[P] {
        &self.0
    }

    /// Each point `count` times, with the values that `columns` have for each time.
    fn times(self, count: usize, columns: &[(&str, Vec<String>)]) -> Outcome<Self> {
        check_count(self.0.len(), count)?;
        let (rows, old) = (self.0.len() * count, to_batch(self.0)?);
        let mut new = values::taken(&old, (0..rows).map(|row| row / count))?;
        for (name, values) in columns {
            data_type(&old, name)?;
            let values = StringArray::from_iter_values((0..rows).map(|row| &values[row % count]));
            new[old.schema_ref().index_of(name)?].1 = Arc::new(values);
        }
        from_batch(&values::table(new)?).map(Self).map_err(|error| {
            let names = Vec::from_iter(columns.iter().map(|column| column.0)).join("`, `");
            format!("the parameter `{}`: {}", error.column.unwrap_or(names), error.cause).into()
        })
    }
}
