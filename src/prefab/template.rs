//! Definitions to templates: inheritance, children and their limits.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::Arc,
};

use ron::extensions::Extensions;

use super::{
    component::{Part, look_up},
    fault::{Fault, Outcome},
    tree::{Budget, Form, NOTHING, Node, Pair, Value, digest},
};
use crate::types::registry::Registry;

/// The most entities that one spawn may make.
const MOST_ENTITIES: usize = 100_000;

pub(super) type Child = (Arc<str>, Arc<Template>);

/// A prefab with nothing left to look up. What it inherits unchanged, it shares.
#[derive(Default)]
pub(super) struct Template {
    pub parts: Vec<Arc<Part>>,
    pub children: Vec<Child>,
    /// Where each name is in `children`.
    places: HashMap<Arc<str>, usize>,
    /// Covers names, values and order, however they were spelt.
    pub digest: u64,
    descendants: usize,
    generations: usize,
}

pub(super) type Templates = BTreeMap<Arc<str>, Arc<Template>>;

impl Template {
    pub fn child(&self, name: &str) -> Option<&Arc<Template>> {
        Some(&self.children[*self.places.get(name)?].1)
    }

    pub fn part(&self, name: &str) -> Option<&Arc<Part>> {
        self.parts.iter().find(|part| *part.name == *name)
    }
}

/// Puts `part` in the place of its namesake, or else at the end.
pub(super) fn put(parts: &mut Vec<Arc<Part>>, part: Arc<Part>) {
    match parts.iter_mut().find(|known| known.name == part.name) {
        Some(known) => *known = part,
        None => parts.push(part),
    }
}

/// The values of `fields` in a definition that has no others.
pub(super) fn fields<'a, const N: usize>(
    node: &'a Node,
    fields: [&str; N],
) -> Outcome<[Option<&'a Node>; N]> {
    let expected = || node.mismatch(format_args!("fields such as `{}`", fields[0]));
    for (key, _) in node.pairs().ok_or_else(expected)? {
        let word = word(key, "the name of a field")?;
        if !fields.contains(&word) {
            return Err(Fault::unknown("field", word, fields).at(key.at));
        }
    }
    Ok(fields.map(|field| node.field(field)))
}

pub(super) fn word<'a>(node: &'a Node, expected: &str) -> Outcome<&'a str> {
    node.word().ok_or_else(|| node.mismatch(expected))
}

/// A list, where one item needs no brackets.
pub(super) fn one_or_more(node: Option<&Node>) -> &[Node] {
    node.map_or(&[], |node| node.items().unwrap_or(std::slice::from_ref(node)))
}

/// A prefab or a child as it is written.
struct Definition<'a> {
    key: &'a Node,
    name: &'a str,
    extends: Option<(&'a Node, &'a str)>,
    without: &'a [Node],
    components: Option<&'a Node>,
    children: Vec<Definition<'a>>,
}

impl<'a> Definition<'a> {
    fn new((key, body): &'a Pair) -> Outcome<Self> {
        let name = word(key, "a name")?;
        if name.is_empty() || name.contains('/') {
            return Err(key.mismatch("a name without `/`"));
        }
        let read = || {
            let [components, extends, without, children] =
                fields(body, ["components", "extends", "without", "children"])?;
            let extends = extends.map(|node| Ok((node, word(node, "the name of one prefab")?)));
            let named = |node: &'a Node| {
                node.pairs().ok_or_else(|| node.mismatch("a map from names to children"))
            };
            let children = children.map_or(Ok(&[][..]), named)?;
            Ok(Self {
                key,
                name,
                extends: extends.transpose()?,
                without: one_or_more(without),
                components,
                children: children.iter().map(Self::new).collect::<Outcome<_>>()?,
            })
        };
        read().map_err(|fault: Fault| fault.in_prefab(name))
    }

    /// Every prefab that it or a child extends.
    fn needs(&self) -> Vec<(&'a Node, &'a str)> {
        self.extends.into_iter().chain(self.children.iter().flat_map(Self::needs)).collect()
    }
}

/// `prefabs` have distinct names.
pub(super) fn build(
    prefabs: &[&Pair],
    registry: &Registry,
    budget: &mut Budget,
) -> Outcome<Templates> {
    let definitions =
        prefabs.iter().map(|pair| Definition::new(pair)).collect::<Outcome<Vec<_>>>()?;
    let by_name: HashMap<_, _> = definitions.iter().map(|one| (one.name, one)).collect();
    let mut builder =
        Builder { registry, budget, built: Templates::new(), defaults: HashMap::new() };
    let mut begun = HashSet::new();
    for root in &definitions {
        // A chain of inheritance may be far longer than the stack is deep.
        let mut chain =
            Vec::from_iter(begun.insert(root.name).then(|| (root, root.needs().into_iter())));
        while let Some((definition, needs)) = chain.last_mut() {
            let name = definition.name;
            let Some((node, needed)) = needs.next() else {
                let template = builder.template(definition, None)?;
                builder.built.insert(name.into(), template);
                chain.pop();
                continue;
            };
            let Some(&next) = by_name.get(needed) else {
                let unknown = Fault::unknown("prefab", needed, by_name.keys().copied());
                return Err(unknown.at(node.at).in_prefab(name));
            };
            if begun.insert(needed) {
                chain.push((next, next.needs().into_iter()));
            } else if !builder.built.contains_key(needed) {
                let cycle =
                    chain.iter().map(|(link, _)| link.name).skip_while(|&link| link != needed);
                let cycle = arrows(cycle.chain([needed]).collect());
                return Err(node
                    .fault(format_args!("it inherits or contains itself: {cycle}"))
                    .in_prefab(name));
            }
        }
    }
    Ok(builder.built)
}

fn arrows(mut chain: Vec<&str>) -> String {
    const SHOWN_AT_EACH_END: usize = 10;
    if chain.len() > 2 * SHOWN_AT_EACH_END {
        chain.splice(SHOWN_AT_EACH_END..chain.len() - SHOWN_AT_EACH_END, ["..."]);
    }
    chain.join(" -> ")
}

/// The largest child, its largest child, and so on.
fn largest_line(mut children: &[Child], size: fn(&Template) -> usize) -> String {
    let mut line = Vec::new();
    while let Some((name, child)) = children.iter().max_by_key(|(_, child)| size(child)) {
        line.push(&**name);
        children = &child.children;
    }
    arrows(line)
}

struct Builder<'a> {
    registry: &'a Registry,
    budget: &'a mut Budget,
    built: Templates,
    defaults: HashMap<&'a str, Arc<Part>>,
}

impl<'a> Builder<'a> {
    /// `inherited` is the child of the same name that the parent inherits.
    fn template(
        &mut self,
        definition: &Definition<'_>,
        inherited: Option<Arc<Template>>,
    ) -> Outcome<Arc<Template>> {
        let extended = definition.extends.map(|(_, name)| self.built[name].clone());
        let template = self.derive(definition, &extended.or(inherited).unwrap_or_default());
        template
            .map(Arc::new)
            .map_err(|fault| fault.at(definition.key.at).in_prefab(definition.name))
    }

    fn derive(&mut self, definition: &Definition<'_>, base: &Template) -> Outcome<Template> {
        let names: usize = base.children.iter().map(|(name, _)| name.len()).sum();
        self.budget.spend(size_of_val(&*base.parts) + size_of_val(&*base.children) + names)?;
        let (mut parts, mut children) = (base.parts.clone(), base.children.clone());
        self.leave_out(definition.without, &mut parts, &mut children)?;
        let mut given = HashSet::new();
        for (node, name, body) in definition.components.map_or(Ok(Vec::new()), components)? {
            let part = self.part(name, &body, &parts).map_err(|fault| fault.at(node.at))?;
            if !given.insert(part.name.clone()) {
                return Err(node.fault(format_args!("`{name}` is given twice; keep one")));
            }
            put(&mut parts, part);
        }
        let mut places: HashMap<_, _> =
            children.iter().map(|(name, _)| name.clone()).zip(0..).collect();
        for child in &definition.children {
            let place: Option<usize> = places.get(child.name).copied();
            let template = self.template(child, place.map(|place| children[place].1.clone()))?;
            match place {
                Some(place) => children[place].1 = template,
                None => {
                    places.insert(child.name.into(), children.len());
                    children.push((child.name.into(), template));
                }
            }
        }
        Ok(Template { places, ..self.finish(parts, children)? })
    }

    fn leave_out(
        &self,
        without: &[Node],
        parts: &mut Vec<Arc<Part>>,
        children: &mut Vec<Child>,
    ) -> Outcome<()> {
        if without.is_empty() {
            return Ok(());
        }
        let names =
            parts.iter().map(|part| &part.name).chain(children.iter().map(|(name, _)| name));
        let mut kept: HashSet<Arc<str>> = names.cloned().collect();
        for node in without {
            let name = word(node, "the name of a component or a child")?;
            let aliased = self.registry.named(name).map(|entry| entry.name.as_str());
            if !kept.remove(name) && !aliased.is_some_and(|name| kept.remove(name)) {
                let known = kept.iter().map(|name| &**name);
                return Err(Fault::unknown("inherited component or child", name, known).at(node.at));
            }
        }
        parts.retain(|part| kept.contains(&part.name));
        children.retain(|(name, _)| kept.contains(name));
        Ok(())
    }

    fn part(&mut self, name: &str, body: &Node, inherited: &[Arc<Part>]) -> Outcome<Arc<Part>> {
        let (registered, codec) = look_up(self.registry, name)?;
        let known = inherited.iter().find(|part| *part.name == *registered);
        let base = match known.or_else(|| self.defaults.get(registered)) {
            Some(base) => base.clone(),
            None => {
                let default =
                    Part::default_of(registered, codec).map_err(|fault| fault.in_field(name))?;
                self.defaults.entry(registered).or_insert(default.into()).clone()
            }
        };
        let part = match body.pairs() {
            Some([]) => match emptied(&base, body) {
                Some(part) => part,
                None => return Ok(base),
            },
            _ => base.overridden(body).map_err(|fault| fault.in_field(name))?,
        };
        self.budget.spend(part.bytes())?;
        Ok(part.into())
    }

    fn finish(&self, parts: Vec<Arc<Part>>, children: Vec<Child>) -> Outcome<Template> {
        let below = || children.iter().map(|(_, child)| child);
        let descendants = below().map(|child| child.descendants + 1).fold(0, usize::saturating_add);
        let generations = below().map(|child| child.generations + 1).max().unwrap_or(0);
        if descendants >= MOST_ENTITIES {
            let chain = largest_line(&children, |child| child.descendants);
            return Err(Fault::new(format_args!(
                "it makes more than {MOST_ENTITIES} entities, through the children {chain}"
            )));
        }
        self.budget.check_depth(generations).map_err(|fault| {
            let chain = largest_line(&children, |child| child.generations);
            fault.reworded(|cause| format!("{cause}, through the children {chain}"))
        })?;
        let own: Vec<_> = parts.iter().map(|part| part.digest).collect();
        let of_children: Vec<_> =
            children.iter().map(|(name, child)| (name, child.digest)).collect();
        Ok(Template {
            digest: digest((own, of_children)),
            parts,
            children,
            descendants,
            generations,
            places: HashMap::new(),
        })
    }
}

/// What an empty `body` makes of a component, if it is a value of that type, as `null` is of an
/// option. Otherwise it only names the component.
fn emptied(base: &Part, body: &Node) -> Option<Part> {
    let is_value = match (&body.value, body.form) {
        (Value::Nothing, Form::Ron(enabled)) => {
            enabled.contains(Extensions::IMPLICIT_SOME)
                || !matches!(base.tree.value, Value::Some(_))
        }
        (Value::Nothing, form) => form == Form::Yaml,
        _ => true,
    };
    let part = is_value.then(|| base.overridden(body))?.ok()?;
    (part.tree != base.tree && !matches!(part.tree.value, Value::List(_))).then_some(part)
}

/// Each component of a list or a map: where it stands, its name and its body.
fn components(all: &Node) -> Outcome<Vec<(&Node, &str, Node)>> {
    const NAME: &str = "the name of a component";
    if let Value::Map(pairs) = &all.peeled().value {
        return pairs.iter().map(|(key, body)| Ok((key, word(key, NAME)?, body.clone()))).collect();
    }
    let items = all.items().ok_or_else(|| all.mismatch("a list of components"))?;
    items
        .iter()
        .map(|item| match (item.field("type"), item.variant()) {
            (Some(name), _) => {
                let others = item
                    .pairs()
                    .into_iter()
                    .flatten()
                    .filter(|(key, _)| key.word() != Some("type"));
                let body = match others.cloned().collect::<Arc<[_]>>() {
                    others if others.is_empty() => NOTHING.clone(),
                    others => Node { at: item.at, ..Value::Map(others).into() },
                };
                Ok((name, word(name, NAME)?, body))
            }
            (None, Some((name, body))) => Ok((item, name, body.clone())),
            (None, None) => Err(item.mismatch("a component, named by `type` or as `Name(..)`")),
        })
        .collect()
}
