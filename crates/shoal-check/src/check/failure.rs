//! Why a check did not pass, and how that reads.

use std::fmt;

use shoal_ecs::{DifferenceKind, Tree, Turn, TurnKind};

use super::{
    Mismatch, Twin, Warning,
    pair::{Moment, Phase},
    warning,
};
use crate::{fault::Fault, words::quoted};

/// A longer value is cut short in the text. [`Failure::mismatch`] has all of it.
const LONGEST_VALUE: usize = 200;

/// Where a model failed to repeat, or failed to run. It prints in full under `Debug` too, so that `unwrap`
/// shows it.
#[derive(Clone)]
pub struct Failure(Box<Details>);

#[derive(Clone)]
pub(super) enum Cause {
    Differs(Mismatch),
    /// An error or a panic.
    Stopped(String),
    Unhashable(String),
}

#[derive(Clone)]
pub(super) struct Details {
    pub moment: Moment,
    pub cause: Cause,
    pub twin: Option<Twin>,
    pub swapped: Option<[String; 2]>,
    pub turn: Option<Turn>,
    pub system: Option<String>,
    pub suspects: Vec<String>,
    /// What no hash covers, and the system or its suspects use.
    pub carriers: Vec<String>,
    pub warnings: Vec<Warning>,
}

impl Details {
    pub fn new(moment: Moment, cause: Cause, system: Option<String>) -> Self {
        let (twin, swapped, turn, suspects, carriers, warnings) = Default::default();
        Self { moment, cause, twin, swapped, turn, system, suspects, carriers, warnings }
    }

    pub fn of_fault(moment: Moment, Fault { system, message }: Fault) -> Self {
        Self::new(moment, Cause::Stopped(message), system)
    }

    pub fn suspecting(mut self, systems: Vec<String>) -> Self {
        for system in systems {
            if self.system.as_ref() != Some(&system) && !self.suspects.contains(&system) {
                self.suspects.push(system);
            }
        }
        self
    }

    /// The step, and the part of it.
    fn when(&self) -> String {
        let step = self.moment.step;
        match self.moment.phase {
            Phase::Build => "none: in the build function".into(),
            Phase::Startup => "none: at start-up".into(),
            Phase::Interruption => format!("{step}, before any system ran"),
            Phase::Inputs => format!("{step}, in its inputs"),
            Phase::PostedWork => format!("{step}, in the work that was posted to the runner"),
            Phase::Step => step.to_string(),
        }
    }

    fn who(&self) -> Option<String> {
        let differs = matches!(self.cause, Cause::Differs(_));
        Some(match (&self.turn, &self.system, self.moment.phase) {
            (Some(turn), Some(system), _) if turn.kind == TurnKind::Commands => {
                format!("`{system}`, through its commands")
            }
            (Some(turn), None, _) => format!("none: at the {turn}"),
            (None, Some(system), Phase::Interruption) if differs => {
                format!("`{system}`, which changes the value")
            }
            (_, Some(system), _) => format!("`{system}`"),
            (None, None, Phase::Step) if differs => {
                "unknown: the difference did not recur when the systems ran one at a time".into()
            }
            (None, None, _) => return None,
        })
    }
}

impl From<Details> for Failure {
    fn from(details: Details) -> Self {
        Self(Box::new(details))
    }
}

impl Failure {
    /// For an error or a panic that needs no twin to show.
    pub(super) fn of_model(moment: Moment, fault: Fault, warnings: Vec<Warning>) -> Self {
        Details { warnings, ..Details::of_fault(moment, fault) }.into()
    }

    /// The twin that differed or stopped. It is `None` if the reference itself cannot be run or hashed.
    pub fn twin(&self) -> Option<Twin> {
        self.0.twin
    }

    /// The step, counted from 0. It is `None` for the build function and for start-up.
    pub fn step(&self) -> Option<u64> {
        let Moment { step, phase } = self.0.moment;
        (!matches!(phase, Phase::Build | Phase::Startup)).then_some(step)
    }

    /// The system that failed, or after whose run or commands the worlds first differed. For a value that
    /// a restore, a fork or a load got wrong, it is the system that changes it. Of a swapped pair it is
    /// the first.
    pub fn system(&self) -> Option<&str> {
        self.0.system.as_deref()
    }

    /// Other systems that may be the cause: those that pass mail, claims or transient values to
    /// [`system`](Self::system), directly or through one another, with the nearest first. Of a swapped pair it
    /// is the second. If no system is known, they start with those that use what differs.
    pub fn suspects(&self) -> &[String] {
        &self.0.suspects
    }

    /// What differs, unless an error or a panic came first.
    pub fn mismatch(&self) -> Option<&Mismatch> {
        match &self.0.cause {
            Cause::Differs(mismatch) => Some(mismatch),
            Cause::Stopped(_) | Cause::Unhashable(_) => None,
        }
    }

    /// The warnings up to this point.
    pub fn warnings(&self) -> &[Warning] {
        &self.0.warnings
    }
}

fn mismatch_rows(mismatch: &Mismatch) -> [(&'static str, Option<String>); 4] {
    let Mismatch { entity, uid, subject, kind, field, in_reference, in_twin } = mismatch;
    let uid = uid.map_or(String::new(), |uid| format!(", {uid}"));
    let field = field.as_ref().map_or(String::new(), |field| format!(".{field}"));
    let value = |tree: &Option<Tree>, lone_side| match (tree, *kind) {
        (Some(tree), _) => shown(tree),
        (None, DifferenceKind::Order) if lone_side == DifferenceKind::OnlyInFirst => {
            "at one place in the order of rows".into()
        }
        (None, DifferenceKind::Order) => "at another".into(),
        (None, DifferenceKind::Value) if in_reference.is_none() && in_twin.is_none() => {
            "(not shown: only its hash differs)".into()
        }
        (None, kind) if kind == lone_side => "present".into(),
        (None, _) => "absent".into(),
    };
    [
        ("entity", entity.map(|entity| format!("{entity}{uid}"))),
        ("field", Some(format!("{subject}{field}"))),
        ("reference has", Some(value(in_reference, DifferenceKind::OnlyInFirst))),
        ("twin has", Some(value(in_twin, DifferenceKind::OnlyInSecond))),
    ]
}

fn shown(tree: &Tree) -> String {
    let text = match tree {
        Tree::Bytes(bytes) => format!("the bytes {}", hex::encode(bytes)),
        _ => tree.to_string(),
    };
    match text.char_indices().nth(LONGEST_VALUE) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text,
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let details = &*self.0;
        f.write_str(match (&details.cause, details.twin) {
            (Cause::Unhashable(_), _) => "the model cannot be checked, since it cannot be hashed",
            (Cause::Stopped(_), None) => "the model does not run",
            _ => "the model does not repeat",
        })?;
        let swapped =
            details.swapped.as_ref().map(|[a, b]| format!("with `{a}` and `{b}` swapped"));
        let mut rows = vec![
            ("twin", swapped.or(details.twin.map(|twin| twin.to_string()))),
            ("step", Some(details.when())),
            ("system", details.who()),
            ("suspects", (!details.suspects.is_empty()).then(|| quoted(&details.suspects))),
            ("not compared", (!details.carriers.is_empty()).then(|| details.carriers.join(", "))),
        ];
        match &details.cause {
            Cause::Differs(mismatch) => rows.extend(mismatch_rows(mismatch)),
            Cause::Stopped(error) | Cause::Unhashable(error) => {
                rows.push(("error", Some(error.clone())));
            }
        }
        for (label, text) in rows {
            text.map_or(Ok(()), |text| write!(f, "\n  {label:<15}{text}"))?;
        }
        details.twin.map_or(Ok(()), |twin| write!(f, "\n{}", twin.advice()))?;
        let lacks_fields = |it: &Mismatch| match (&it.in_reference, &it.in_twin) {
            (Some(Tree::Bytes(_)), _) => true,
            (None, None) => it.kind == DifferenceKind::Value,
            _ => false,
        };
        if self.mismatch().is_some_and(lacks_fields) {
            f.write_str("\nTo see its fields, register the type with `.described()` or `.serde()`, and skip none.")?;
        }
        warning::write_all(f, &details.warnings)
    }
}

impl fmt::Debug for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Failure {}
