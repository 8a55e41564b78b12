//! Ways to borrow more than one query can: pairs, several queries at once, parameters in turn, and a
//! `Local` beside the whole world.

use std::sync::mpsc::channel;

use arbitrary::Arbitrary;
use shoal_ecs::{ParamSet, prelude::*};

use super::{
    components::{Kind, Numbered, Tag, Word},
    driver::Driver,
    filters::Test,
    side::Side,
};

const MOST_TO_PAIR: usize = 150;

#[derive(Arbitrary, Clone, Copy, Debug)]
pub enum BorrowOp {
    Pairs,
    SeveralQueries,
    InTurn,
    LocalBesideWorld,
}

impl Driver {
    pub fn borrow(&mut self, op: BorrowOp) {
        let number = self.number();
        match op {
            BorrowOp::Pairs => self.here.pair_up(number),
            BorrowOp::SeveralQueries => {
                let other_number = self.number();
                self.here.query_both_halves(number, other_number);
            }
            BorrowOp::InTurn => self.here.read_write_and_read(number),
            BorrowOp::LocalBesideWorld => self.here.count_exclusive_runs(),
        }
    }
}

impl Side {
    fn words(&mut self, tests: &[Test]) -> Vec<(Entity, u32)> {
        let entities = self.model.select(&[&[Test::With(Kind::Word)], tests].concat(), 0);
        let word = |entity| (entity, self.model.entities[entity].number(Kind::Word).unwrap());
        entities.into_iter().map(word).collect()
    }

    fn write_words(&mut self, words: &[(Entity, u32)], number: u32) {
        words.iter().for_each(|&(entity, _)| self.model.write(entity, Kind::Word, number).unwrap());
    }

    fn pair_up(&mut self, number: u32) {
        let words = self.words(&[Test::Enabled(Kind::Word)]);
        if words.len() > MOST_TO_PAIR {
            return;
        }
        let mut pairs = Vec::new();
        for (index, &first) in words.iter().enumerate() {
            pairs.extend(words[index + 1..].iter().map(|&second| (first, second)));
        }
        let entities = Vec::from_iter(pairs.iter().map(|&((a, _), (b, _))| (a, b)));
        if !pairs.is_empty() {
            self.write_words(&words, number);
        }
        self.expect((pairs, entities), |world| {
            let mut query = world.query_mut::<(Entity, &mut Word)>().filtered::<Enabled<Word>>();
            // Some by `next` and the rest by `fold`, which have separate code.
            let mut pairs =
                query.pairs().map(|((a, x), (b, y))| ((a, x.number()), (b, y.number())));
            let mut read = Vec::from_iter(pairs.by_ref().take(number as usize % 200));
            pairs.for_each(|pair| read.push(pair));
            let mut written = Vec::new();
            query.for_each_pair(|(a, x), (b, y)| {
                written.push((a, b));
                [x, y].into_iter().for_each(|word| word.set(number));
            });
            (read, written)
        });
    }

    fn query_both_halves(&mut self, number: u32, other_number: u32) {
        // Only a table component keeps two queries apart.
        if self.model.setup.of(Kind::Tag).sparse {
            return;
        }
        let halves = [Test::With(Kind::Tag), Test::Without(Kind::Tag)].map(|it| self.words(&[it]));
        self.write_words(&halves[0], number);
        self.write_words(&halves[1], other_number);
        self.expect(halves, |world| {
            type Words<'w, F> = Query<'w, (Entity, &'w mut Word), F>;
            let (tagged, others) = world.queries_mut::<(Words<With<Tag>>, Words<Without<Tag>>)>();
            let halves = [(Vec::from_iter(tagged), number), (Vec::from_iter(others), other_number)];
            halves.map(|(words, number)| {
                let replace =
                    |(entity, word)| (entity, std::mem::replace(word, Word::new(number)).number());
                words.into_iter().map(replace).collect()
            })
        });
    }

    fn read_write_and_read(&mut self, number: u32) {
        let before = self.words(&[]);
        let tagged = self.words(&[Test::With(Kind::Tag)]);
        self.write_words(&tagged, number);
        let expected = [before, self.words(&[])];
        self.model.end_step();
        let (report, seen) = channel();
        let system =
            move |mut set: ParamSet<(Query<(Entity, &Word)>, Query<&mut Word, With<Tag>>)>| {
                let read = |words: Query<(Entity, &Word)>| {
                    Vec::from_iter(words.iter().map(|(entity, word)| (entity, word.number())))
                };
                let before = read(set.p0());
                set.p1().for_each(|word| word.set(number));
                report.send([before, read(set.p0())]).unwrap();
            };
        self.expect((), |world| Schedule::new().add(system).run(world).unwrap());
        assert_eq!(seen.try_recv(), Ok(expected), "the words before and after");
    }

    fn count_exclusive_runs(&mut self) {
        self.model.exclusive_runs += 1;
        let expected = (self.model.exclusive_runs, self.model.spawn(&[]));
        self.model.end_step();
        let (report, seen) = channel();
        let system = move |world: &mut World, mut runs: Local<u32>| {
            *runs += 1;
            report.send((*runs, world.spawn(()))).unwrap();
        };
        self.expect((), |world| Schedule::new().add(system.named("count")).run(world).unwrap());
        assert_eq!(seen.try_recv(), Ok(expected), "the `Local` and the new entity");
    }
}
