//! From two worlds that differ to one field and its two values.

use std::collections::BTreeMap;

use shoal_ecs::{Difference, DifferenceKind, Entity, Error, Link, Tree, Uid, World};

/// The first thing that the reference and a twin disagree on.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Mismatch {
    /// The entity, unless it is about the world as a whole.
    pub entity: Option<Entity>,
    /// That entity's `Uid`, if it has one.
    pub uid: Option<Uid>,
    /// A component's registered name, or words such as `resource Score` or `relation Likes`. It is
    /// `entity` when the entity itself is meant.
    pub subject: String,
    /// How they disagree. The first world is the reference.
    pub kind: DifferenceKind,
    /// The path of the field, if the value has parts.
    pub field: Option<String>,
    /// What the reference has there. It is `None` if there is nothing, or the type can only be hashed.
    pub in_reference: Option<Tree>,
    /// Likewise for the twin.
    pub in_twin: Option<Tree>,
}

/// Plain bytes are shown in words of this size, since most fields have it.
const WORD: usize = 4;

impl Mismatch {
    pub(super) fn of_subject(subject: &str, kind: DifferenceKind) -> Self {
        let (entity, uid, field, in_reference, in_twin) = (None, None, None, None, None);
        Self { entity, uid, subject: subject.into(), kind, field, in_reference, in_twin }
    }

    pub(super) fn of_difference(difference: Difference, worlds: [&World; 2]) -> Self {
        let Difference { entity, subject, kind, field, first, second, .. } = difference;
        let whole = Self::of_subject(&subject, kind);
        Self { field, in_reference: first, in_twin: second, ..whole }
            .about(entity, worlds)
            .narrowed()
    }

    /// `None` if the values are equal.
    pub(super) fn of_values(subject: &str, [reference, twin]: &[Tree; 2]) -> Option<Self> {
        let (path, reference, twin) = reference.differences(twin).into_iter().next()?;
        let mismatch = Self {
            field: Some(path).filter(|path| !path.is_empty()),
            in_reference: Some(reference.clone()),
            in_twin: Some(twin.clone()),
            ..Self::of_subject(subject, DifferenceKind::Value)
        };
        Some(mismatch.narrowed())
    }

    pub(super) fn about(self, entity: Option<Entity>, worlds: [&World; 2]) -> Self {
        let uid = worlds.iter().find_map(|world| world.get::<Uid>(entity?).ok().copied());
        Self { entity, uid, ..self }
    }

    /// Bytes, lists of two lengths and maps with other keys differ as a whole, and may be very long. This
    /// keeps the first part of them that differs.
    fn narrowed(self) -> Self {
        let (part, [in_reference, in_twin]) = match (&self.in_reference, &self.in_twin) {
            (Some(Tree::List(a)), Some(Tree::List(b))) => {
                let at = shared_start(a, b);
                (at.to_string(), [a, b].map(|items| items.get(at).cloned()))
            }
            (Some(Tree::Map(a)), Some(Tree::Map(b))) => {
                let at = shared_start(a, b);
                let entry = |pairs: &[_]| Some(Tree::Map(pairs.get(at..=at)?.into()));
                (format!("(entry {at})"), [entry(a), entry(b)])
            }
            (Some(Tree::Bytes(a)), Some(Tree::Bytes(b))) if a.len().max(b.len()) > 2 * WORD => {
                let at = shared_start(a, b) / WORD * WORD;
                let word = |bytes: &[u8]| Tree::Bytes(bytes[at..bytes.len().min(at + WORD)].into());
                (format!("(from byte {at})"), [Some(word(a)), Some(word(b))])
            }
            _ => return self,
        };
        let field = Some(self.field.map_or(part.clone(), |path| format!("{path}.{part}")));
        Self { field, in_reference, in_twin, ..self }
    }
}

fn shared_start<T: PartialEq>(a: &[T], b: &[T]) -> usize {
    a.iter().zip(b).take_while(|(a, b)| a == b).count()
}

/// For worlds whose hashes differ.
pub(super) fn first_mismatch(worlds: [&World; 2]) -> Result<Mismatch, Error> {
    let Some(difference) = worlds[0].diff(worlds[1], 1)?.pop() else {
        return Ok(Mismatch::of_subject("the state hash", DifferenceKind::Value));
    };
    let of_links = match relation_in(&difference) {
        Some(name) => {
            let links = [worlds[0].links_by_name(name)?, worlds[1].links_by_name(name)?];
            link_mismatch(name, &links, worlds)
        }
        None => None,
    };
    Ok(of_links.unwrap_or_else(|| Mismatch::of_difference(difference, worlds)))
}

/// The name of the relation whose links or weights differ.
pub(super) fn relation_in(difference: &Difference) -> Option<&str> {
    let subject = difference.entity.is_none().then_some(&difference.subject)?;
    subject.strip_prefix("weights of ").unwrap_or(subject).strip_prefix("relation ")
}

/// The first entity whose targets differ, or failing that whose sources do.
pub(super) fn link_mismatch(
    relation: &str,
    links: &[Vec<Link>; 2],
    worlds: [&World; 2],
) -> Option<Mismatch> {
    let on_side = |side: &str, ends: fn(&Link) -> (Entity, Entity)| {
        let mut lists = BTreeMap::<Entity, [Vec<Tree>; 2]>::new();
        for (world, links) in links.iter().enumerate() {
            for link in links {
                let (owner, other) = ends(link);
                let parts = [("entity", Tree::Entity(other)), ("weight", Tree::F32(link.weight))];
                let parts = parts.map(|(name, value)| (name.into(), value));
                lists.entry(owner).or_default()[world].push(Tree::Struct(parts.into()));
            }
        }
        lists.into_iter().find_map(|(owner, lists)| {
            let values = lists.map(|list| Tree::Struct(vec![(side.into(), Tree::List(list))]));
            let mismatch = Mismatch::of_values(&format!("relation {relation}"), &values)?;
            Some(mismatch.about(Some(owner), worlds))
        })
    };
    on_side("targets", |link| (link.source, link.target))
        .or_else(|| on_side("sources", |link| (link.target, link.source)))
}
