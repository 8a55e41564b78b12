//! The people of all ranks in one file. Rank 0 writes it, and holds only a few of them at a time.

use std::{iter, path::Path};

use shoal_cluster::{Cluster, Outcome};
use shoal_data::{DataFile, arrow_array::RecordBatch};
use shoal_ecs::{Entity, SaveFormat, World};

use super::files;
use crate::{model, rules::Scenario};

const PEOPLE_IN_A_ROUND: usize = 1 << 18;

pub fn export(cluster: &mut Cluster, path: &Path) -> Outcome {
    let people = Vec::from_iter(cluster.world().query::<Entity>().iter());
    let mut shares = people.chunks(PEOPLE_IN_A_ROUND.div_ceil(cluster.rank().count()));
    let rounds = cluster.rank().gather(&shares.len())?.into_iter().max().unwrap_or(0).max(1);
    let is_first = cluster.rank().number() == 0;
    let mut rounds = (0..rounds).map(|_| round(cluster, shares.next().unwrap_or_default()));
    if !is_first {
        return rounds.try_for_each(|round| round.map(drop));
    }
    // The file takes only errors of its own kind, so it is stopped by one and the real one is kept here.
    let mut failure = None;
    let batches = rounds.flat_map(|round| match round {
        Ok(batches) => Vec::from_iter(batches.into_iter().map(Ok)),
        Err(error) => {
            failure = Some(error);
            vec![Err(std::io::Error::other("the ranks have stopped").into())]
        }
    });
    let written = DataFile::new(path).write(batches);
    failure.map_or_else(|| Ok(written?), Err)
}

/// Sends some people to rank 0, and there gives the rows of all that came.
fn round(cluster: &mut Cluster, people: &[Entity]) -> Outcome<Vec<RecordBatch>> {
    let mut scene = Vec::new();
    cluster.world().save_scene_of(people, SaveFormat::Binary, &mut scene)?;
    let mut visitors = World::new();
    model::register(&mut visitors);
    for scene in cluster.rank().all_to_all(iter::once((0, scene)))? {
        visitors.merge_scene(&scene)?;
    }
    let table = files::agents(*cluster.world().resource::<Scenario>()?);
    Ok(table.batches(&visitors)?.collect::<Result<_, _>>()?)
}
