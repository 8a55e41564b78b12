//! Following a difference back through what no hash covers.

use shoal_ecs::{AccessKind, SystemAccess};

use super::survey::Survey;

/// What may have carried a difference to some systems unseen. The nearest comes first in each list.
#[derive(Default)]
pub(super) struct Upstream {
    pub systems: Vec<String>,
    /// Words such as ``the mail `Coin` ``.
    pub carriers: Vec<String>,
}

impl Upstream {
    /// Starts from the systems at the positions in `chain`.
    pub fn of(survey: &Survey, mut chain: Vec<usize>) -> Self {
        let (mut found, mut followed) = (Self::default(), 0);
        while let Some(&user) = chain.get(followed) {
            followed += 1;
            for used in &survey.systems[user].access {
                // Mail and claims last one step, but a transient value may be left from the step before.
                let (kind, writers) = match used.kind {
                    AccessKind::Mail | AccessKind::Claims if used.writes => continue,
                    AccessKind::Mail => ("mail", &survey.systems[..user]),
                    AccessKind::Claims => ("claims on", &survey.systems[..user]),
                    _ if !survey.is_transient(used) => continue,
                    AccessKind::Local => ("transient", &[][..]),
                    _ => ("transient", &survey.systems[..]),
                };
                let carrier = format!("the {kind} `{}`", used.name);
                if !found.carriers.contains(&carrier) {
                    found.carriers.push(carrier);
                }
                let feeds =
                    |it: &SystemAccess| it.writes && it.kind == used.kind && it.name == used.name;
                for (position, writer) in writers.iter().enumerate() {
                    if writer.access.iter().any(feeds) && !chain.contains(&position) {
                        chain.push(position);
                        found.systems.push(writer.name.clone());
                    }
                }
            }
        }
        found
    }
}
