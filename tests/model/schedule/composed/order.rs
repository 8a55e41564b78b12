//! What the manual says about the order, worked out pair by pair.

use shoal_ecs::SchedulePlan;

use super::{Case, Link, Moment, SETS, SetSpec, Spec, Subject, Work};

/// The systems of `add_state` come first.
pub const FIRST_USER: usize = 2;

/// A system, or a set. In an order, a set stands for the trying of its conditions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Item {
    System(usize),
    Set(usize),
}

/// For each earlier and later system: whether they are ordered, and then whether synced.
type Orders = Vec<Vec<Option<bool>>>;

#[derive(Clone)]
pub struct Program {
    pub systems: Vec<Spec>,
    pub sets: [SetSpec; SETS],
    pub other_is_early: bool,
}

impl Program {
    /// Keeps each constraint that leaves an order possible. It also gives the programs that had one too many.
    pub fn new(case: &Case) -> (Self, Vec<Self>) {
        let built_in = [Work::Begins, Work::Changes].map(|work| Spec {
            work,
            moment: Moment::ModeStage,
            priority: 0,
            sets: 0,
            condition: None,
            is_in_sequence: false,
            link: None,
        });
        let free =
            case.systems.iter().map(|&spec| Spec { is_in_sequence: false, link: None, ..spec });
        let mut program = Self {
            systems: built_in.into_iter().chain(free).collect(),
            sets: case.setup.sets.map(|set| SetSpec { link: None, ..set }),
            other_is_early: case.setup.other_is_early,
        };
        let mut impossible = Vec::new();
        let mut attempt = |change: &dyn Fn(&mut Self)| {
            let mut changed = program.clone();
            change(&mut changed);
            if changed.is_possible() { program = changed } else { impossible.push(changed) }
        };
        for (number, set) in case.setup.sets.iter().enumerate() {
            attempt(&|it| it.sets[number].link = set.link);
        }
        for (number, spec) in (FIRST_USER..).zip(&case.systems) {
            attempt(&|it| it.systems[number].link = spec.link);
            attempt(&|it| {
                it.systems[number].is_in_sequence = spec.is_in_sequence && number > FIRST_USER
            });
        }
        impossible.truncate(2);
        (program, impossible)
    }

    pub fn item(&self, subject: Subject) -> Item {
        match (subject, self.systems.len() - FIRST_USER) {
            (Subject::Set(number), _) | (Subject::System(number), 0) => {
                Item::Set(usize::from(number) % SETS)
            }
            (Subject::System(number), users) => {
                Item::System(FIRST_USER + usize::from(number) % users)
            }
        }
    }

    /// What `before`, `after` and switches call it.
    pub fn label(&self, item: Item) -> String {
        match item {
            Item::System(0) => "mode: begin".into(),
            Item::System(1) => "mode: change".into(),
            Item::System(number) => format!("system {number}"),
            Item::Set(number) => format!("group {number}"),
        }
    }

    /// What a plan calls it.
    pub fn name(&self, item: Item) -> String {
        let prefix = if matches!(item, Item::Set(_)) { "set " } else { "" };
        format!("{prefix}{}", self.label(item))
    }

    pub fn parent(&self, set: usize) -> Option<usize> {
        Some(usize::from(self.sets[set].parent) % SETS).filter(|&parent| parent < set)
    }

    fn lineage(&self, set: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(set), |&set| self.parent(set))
    }

    /// The sets that a system is in, or a set and those that it is in. The outermost come first.
    pub fn sets_of(&self, item: Item) -> Vec<usize> {
        let bits = match item {
            Item::System(number) => self.systems[number].sets,
            Item::Set(number) => 1 << number,
        };
        let direct = (0..SETS).filter(|set| bits >> set & 1 == 1);
        let mut sets = Vec::from_iter(direct.flat_map(|set| self.lineage(set)));
        sets.sort_by_key(|&set| (self.lineage(set).count(), set));
        sets.dedup();
        sets
    }

    fn stage(&self, system: usize) -> u8 {
        match self.systems[system].moment {
            Moment::DefaultStage => 2,
            Moment::OtherStage if self.other_is_early => 1,
            Moment::OtherStage => 3,
            _ => 0,
        }
    }

    /// A set with nothing in it gets a stand-in, numbered after the systems, which passes orders on.
    fn members(&self, item: Item) -> Vec<usize> {
        let (count, Item::Set(set)) = (self.systems.len(), item) else {
            return (0..self.systems.len()).filter(|&it| Item::System(it) == item).collect();
        };
        let is_empty = |&set: &usize| {
            (0..SETS).all(|it| self.parent(it) != Some(set))
                && self.systems.iter().all(|spec| spec.sets >> set & 1 == 0)
        };
        let real = (0..count).filter(|&it| self.sets_of(Item::System(it)).contains(&set));
        let empty = (0..SETS).filter(is_empty).filter(|&it| self.lineage(it).any(|it| it == set));
        real.chain(empty.map(|it| count + it)).collect()
    }

    fn orders(&self) -> Orders {
        let count = self.systems.len();
        let mut orders = vec![vec![None; count + SETS]; count + SETS];
        let mut put = |first: Item, second: Item, is_synced: bool| {
            for a in self.members(first) {
                for b in self.members(second) {
                    orders[a][b] = orders[a][b].max(Some(is_synced));
                }
            }
        };
        let (begin, change) = (Item::System(0), Item::System(1));
        put(begin, change, false);
        for (number, spec) in self.systems.iter().enumerate() {
            let own = Item::System(number);
            match spec.moment {
                Moment::Entering(_) => put(change, own, false),
                Moment::Leaving(_) => {
                    [(begin, own), (own, change)].into_iter().for_each(|(a, b)| put(a, b, false))
                }
                _ => {}
            }
            if spec.is_in_sequence {
                put(Item::System(number - 1), own, false);
            }
        }
        let of_systems =
            self.systems.iter().enumerate().map(|(at, it)| (Item::System(at), it.link));
        let of_sets = self.sets.iter().enumerate().map(|(at, it)| (Item::Set(at), it.link));
        for (own, link) in of_systems.chain(of_sets) {
            match link {
                Some(Link { other, is_before: true, is_synced, .. }) => {
                    put(own, self.item(other), is_synced)
                }
                Some(Link { other, is_synced, .. }) => put(self.item(other), own, is_synced),
                None => {}
            }
        }
        // Twice, so that a sync point on a ring of stand-ins reaches every path through it.
        for via in (count..count + SETS).cycle().take(2 * SETS) {
            for (a, b) in pairs(count + SETS) {
                let through =
                    orders[a][via].zip(orders[via][b]).map(|(first, second)| first || second);
                orders[a][b] = orders[a][b].max(through);
            }
        }
        orders
    }

    fn is_possible(&self) -> bool {
        let (orders, count) = (self.orders(), self.systems.len());
        self.order().len() == count
            && pairs(count).all(|(a, b)| orders[a][b].is_none() || self.stage(a) <= self.stage(b))
    }

    /// It lacks the systems that a cycle holds back.
    pub fn order(&self) -> Vec<usize> {
        let (orders, mut order) = (self.orders(), Vec::new());
        let mut left = Vec::from_iter(0..self.systems.len());
        while let Some(&next) = left
            .iter()
            .filter(|&&it| left.iter().all(|&earlier| orders[earlier][it].is_none()))
            .min_by_key(|&&it| (self.stage(it), self.systems[it].priority, it))
        {
            left.retain(|&it| it != next);
            order.push(next);
        }
        order
    }

    pub fn assert_allows(&self, order: &[usize]) {
        let orders = self.orders();
        assert!(order.is_sorted_by_key(|&it| self.stage(it)));
        assert!(pairs(order.len()).all(|(a, b)| a < b || orders[order[a]][order[b]].is_none()));
    }

    pub fn with_gates(&self, order: &[usize]) -> Vec<Item> {
        let mut items = Vec::new();
        for system in order.iter().copied().map(Item::System) {
            for set in self.sets_of(system) {
                if self.sets[set].condition.is_some() && !items.contains(&Item::Set(set)) {
                    items.push(Item::Set(set));
                }
            }
            items.push(system);
        }
        items
    }

    /// How many sync points precede each item.
    pub fn syncs(&self, items: &[Item]) -> Vec<usize> {
        let is_exclusive =
            |it: usize| matches!(self.systems[it].work, Work::Exclusive | Work::Changes);
        let (orders, mut syncs, mut passed) = (self.orders(), Vec::new(), 0);
        let mut since_sync: Vec<usize> = Vec::new();
        for (position, &item) in items.iter().enumerate() {
            let Item::System(system) = item else { continue };
            if since_sync.iter().any(|&earlier| {
                self.stage(earlier) != self.stage(system)
                    || is_exclusive(earlier)
                    || is_exclusive(system)
                    || orders[earlier][system] == Some(true)
            }) {
                passed += 1;
                since_sync.clear();
            }
            let has_gates = syncs.len() < position;
            syncs.resize(position, passed);
            passed += usize::from(has_gates && is_exclusive(system));
            syncs.push(passed);
            since_sync.push(system);
        }
        syncs
    }

    pub fn check_plan(&self, plan: &SchedulePlan, items: &[Item]) {
        let found = plan.systems().iter().map(|it| (it.name.clone(), it.syncs_before));
        let expected = items.iter().map(|&item| self.name(item)).zip(self.syncs(items));
        assert_eq!(Vec::from_iter(found), Vec::from_iter(expected));
    }
}

fn pairs(count: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..count).flat_map(move |a| (0..count).map(move |b| (a, b)))
}
