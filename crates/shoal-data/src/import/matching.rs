//! Which of a file's columns goes into which field.

use std::collections::{HashMap, HashSet};

use arrow_schema::Schema;

use crate::{
    Error,
    columns::Field,
    error::{Result, listed, quoted},
    files::MOST_COLUMNS,
};

/// Without letter case, spaces or punctuation.
pub(super) fn loosely(name: &str) -> String {
    name.chars().filter(|it| it.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

fn most_like<'a>(name: &str, others: impl Iterator<Item = &'a String>) -> Option<&'a String> {
    const LONGEST_COMPARED: usize = 64;
    let short = |name: &str| String::from_iter(loosely(name).chars().take(LONGEST_COMPARED));
    let name = short(name);
    let likeness = |other: &String| {
        let other = short(other);
        let is_within =
            name.len().min(other.len()) > 1 && (other.contains(&name) || name.contains(&other));
        strsim::jaro_winkler(&name, &other).max(if is_within { 0.8 } else { 0.0 })
    };
    let alike = others.map(|other| (likeness(other), other)).filter(|it| it.0 >= 0.8);
    alike.max_by(|a, b| a.0.total_cmp(&b.0)).map(|it| it.1)
}

/// How many of the fields a line of a CSV names.
pub(crate) fn count_matches(fields: &[Field]) -> impl Fn(&[String]) -> usize {
    let names = fields.iter().flat_map(|field| [&field.name, &field.long_name]);
    let known: HashSet<_> = names.map(|name| loosely(name)).filter(|it| !it.is_empty()).collect();
    move |line| {
        HashSet::<_>::from_iter(line.iter().map(|it| loosely(it))).intersection(&known).count()
    }
}

pub(crate) struct Matched {
    /// Of all the file's columns.
    pub names: Vec<String>,
    /// For each field, unless it takes its default.
    pub columns: Vec<Option<usize>>,
    pub unused: Vec<String>,
}

impl Matched {
    pub fn of_schema(fields: &[Field], schema: &Schema) -> Result<Self> {
        Self::new(fields, schema.fields().iter().map(|column| column.name().clone()).collect())
    }

    pub fn new(fields: &[Field], names: Vec<String>) -> Result<Self> {
        if names.len() > MOST_COLUMNS {
            return Err(Error::new(format!("it has more than {MOST_COLUMNS} columns")));
        }
        let columns = assign(fields, &names)?;
        let taken: HashSet<usize> = columns.iter().flatten().copied().collect();
        // Such a column is a data frame's index, or comes from a separator at the end of each line.
        let is_nameless = |name: &str| name.is_empty() || name.starts_with("__index_level_");
        let spare =
            names.iter().enumerate().filter(|(at, it)| !taken.contains(at) && !is_nameless(it));
        let spare = Vec::from_iter(spare.map(|it| it.1));
        let absent = fields.iter().zip(&columns).filter(|it| it.1.is_none()).map(|it| it.0);
        let (defaulted, missing): (Vec<_>, Vec<_>) = absent.partition(|it| it.default.is_some());
        if missing.len() > 1 && names.len() == 1 {
            let cause =
                "it has just one column; separate cells with commas, semicolons, tabs or `|`";
            return Err(Error::new(cause).in_column(&names[0]));
        }
        if !missing.is_empty() {
            let with_hint = |field: &&Field| match most_like(&field.name, spare.iter().copied()) {
                Some(like) => format!("{} (is it {}?)", quoted(&field.name), quoted(like)),
                None => quoted(&field.name),
            };
            let (missing, has) =
                (listed(missing.iter().map(with_hint)), listed(names.iter().map(|it| quoted(it))));
            return Err(Error::new(format!("it has no column {missing}; its columns are {has}")));
        }
        // A misspelt column must not quietly give way to the default. The limit keeps wide tables quick.
        const MOST_COMPARED: usize = 100;
        for field in defaulted.iter().take(MOST_COMPARED) {
            if let Some(like) = most_like(&field.name, spare.iter().copied()) {
                let cause = format!(
                    "it is not used; did you mean {}? If not, rename one of the two",
                    quoted(&field.name)
                );
                return Err(Error::new(cause).in_column(like));
            }
        }
        Ok(Self { unused: spare.into_iter().cloned().collect(), names, columns })
    }
}

/// A column that is spelled just as a field is belongs to that field alone.
fn assign(fields: &[Field], names: &[String]) -> Result<Vec<Option<usize>>> {
    let exact: HashSet<&str> = fields.iter().map(|field| field.name.as_str()).collect();
    let mut by_name: HashMap<(bool, String), Vec<usize>> = HashMap::new();
    for (column, name) in names.iter().enumerate() {
        let is_exact = exact.contains(name.as_str());
        let key = if is_exact { name.clone() } else { loosely(name) };
        if !key.is_empty() {
            by_name.entry((is_exact, key)).or_default().push(column);
        }
    }
    let mut owners = HashMap::new();
    let mut column_of = |field: &'_ Field| {
        let keys = [(true, field.name.clone()), (false, loosely(&field.name))];
        let mut found = Vec::from_iter(keys.iter().filter_map(|key| by_name.get(key)).flatten());
        if found.is_empty() {
            found.extend(by_name.get(&(false, loosely(&field.long_name))).into_iter().flatten());
        }
        let name = quoted(&field.name);
        match found[..] {
            [] => Ok(None),
            [&column] => match owners.insert(column, name.clone()) {
                None => Ok(Some(column)),
                Some(other) => {
                    let cause = format!("it could be {other} or {name}; spell it as one of them");
                    Err(Error::new(cause).in_column(&names[column]))
                }
            },
            _ => {
                let twins = listed(
                    found.iter().map(|&&it| format!("{} (column {})", quoted(&names[it]), it + 1)),
                );
                Err(Error::new(format!(
                    "{name} could be any of {twins}; remove or rename all but one"
                )))
            }
        }
    };
    fields.iter().map(&mut column_of).collect()
}
