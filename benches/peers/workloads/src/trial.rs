//! One library's side of a workload.

/// A world, the ways to do one step of work on it, and a way to see the result.
///
/// Where a library has several plausible ways, all are timed and its fastest counts.
pub struct Trial<S> {
    state: S,
    observe: fn(&mut S) -> f64,
    ways: Vec<(&'static str, Vec<fn(&mut S)>)>,
    calls: usize,
}

impl<S: 'static> Trial<S> {
    /// `observe` gives the number that [`Work::expected`](crate::Work::expected) describes.
    pub fn new(state: S, observe: fn(&mut S) -> f64) -> Self {
        Self { state, observe, ways: Vec::new(), calls: 0 }
    }

    pub fn way(mut self, name: &'static str, step: fn(&mut S)) -> Self {
        self.ways.push((name, vec![step]));
        self
    }

    /// A step whose second half undoes the first. It is checked in between too.
    pub fn round_trip(mut self, name: &'static str, there: fn(&mut S), back: fn(&mut S)) -> Self {
        self.ways.push((name, vec![there, back]));
        self
    }

    pub fn boxed(self) -> Box<dyn Contender> {
        Box::new(self)
    }
}

/// A [`Trial`] of any library.
pub trait Contender {
    fn ways(&self) -> Vec<&'static str>;

    /// Comes before each timing, for work that cannot go on from where the last step ended.
    fn prepare(&mut self) {}

    fn run(&mut self, way: usize, steps: usize);

    /// Runs one step, and gives the count of calls so far and the observation after each call.
    fn run_observed(&mut self, way: usize) -> Vec<(usize, f64)>;
}

impl<S> Contender for Trial<S> {
    fn ways(&self) -> Vec<&'static str> {
        self.ways.iter().map(|way| way.0).collect()
    }

    fn run(&mut self, way: usize, steps: usize) {
        let calls = &self.ways[way].1;
        for _ in 0..steps {
            calls.iter().for_each(|call| call(&mut self.state));
        }
        self.calls += steps * calls.len();
    }

    fn run_observed(&mut self, way: usize) -> Vec<(usize, f64)> {
        let observed = self.ways[way].1.iter().map(|call| {
            call(&mut self.state);
            self.calls += 1;
            (self.calls, (self.observe)(&mut self.state))
        });
        observed.collect()
    }
}
