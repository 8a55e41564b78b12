//! Cases that look like a cause and are not. `tests/measuring.rs` has real programs that need advice.

use shoal_lab::{Caches, callgrind::Counts};

use super::*;
use crate::record::{Account, Census, Component, Owner, Sweeps, System, Trail};

const ROWS: u64 = 640_000;
const QUERY: &str = "shoal_ecs::Query<'_, (&mut game::Heat, &[u8; 2])>";

/// A system that ran once, over one component of one archetype.
fn sweeping(position: usize, component: &str, bytes: u64) -> Account {
    let components = vec![Component { name: component.into(), bytes }];
    let census = Census { components, archetypes: vec![(1, ROWS)], ..Census::default() };
    let system = System { position, parameters: format!("({QUERY},)"), ..System::default() };
    Account {
        owner: Some(Owner::System(system)),
        runs: 1,
        sweeps: vec![Sweeps { loops: 1, rows: ROWS, census }],
        ..Account::default()
    }
}

fn system(account: &mut Account) -> &mut System {
    let Some(Owner::System(system)) = &mut account.owner else { panic!("it is a system") };
    system
}

/// For each row, every system loaded `loaded` bytes and never used `unused` of them.
fn advice_on(accounts: &[Account], loaded: u64, unused: u64) -> Vec<(AdviceKind, String)> {
    let (lines, unused) = (ROWS * loaded / 64, ROWS * unused);
    let counts = Counts {
        last_level_misses: lines,
        l1_lines: lines,
        l1_unused_bytes: unused,
        last_level_unused_bytes: unused,
        ..Counts::default()
    };
    let measured = accounts.iter().enumerate().map(|(number, account)| Measured {
        number,
        name: number.to_string(),
        account,
        counts,
        caches: Caches::DEFAULT,
    });
    advise(&Vec::from_iter(measured)).into_iter().map(|it| (it.kind, it.systems.concat())).collect()
}

fn only(kind: AdviceKind, systems: &str) -> Vec<(AdviceKind, String)> {
    vec![(kind, systems.into())]
}

#[test]
fn a_wide_component_is_blamed_only_for_bytes_that_were_loaded_in_vain() {
    let wide = [sweeping(0, "Brain", 128)];
    assert_eq!(advice_on(&wide, 64, 60), only(AdviceKind::WideComponent, "0"));
    assert_eq!(advice_on(&wide, 128, 0), [], "all of it is used");
    assert_eq!(advice_on(&wide, 8, 0), [], "few rows are read, and those whole");
    assert_eq!(advice_on(&wide, 256, 120), [], "the waste is in other data");
}

#[test]
fn a_filter_that_passes_few_rows_does_not_make_archetypes_small() {
    let with_rows = |rows: u64| {
        let mut account = sweeping(0, "Heat", 4);
        account.sweeps[0].census.archetypes = (0..ROWS / 10).map(|id| (id, rows)).collect();
        [account]
    };
    assert_eq!(advice_on(&with_rows(10), 16, 0), only(AdviceKind::SmallArchetypes, "0"));
    assert_eq!(advice_on(&with_rows(10), 4, 0), [], "it is at the floor");
    assert_eq!(advice_on(&with_rows(1000), 16, 0), []);
}

#[test]
fn lookups_are_blamed_only_if_sorting_would_mend_them() {
    let looking_up = |far, among| {
        let mut account = sweeping(0, "Target", 8);
        account.lookups.by_handle = Trail { count: ROWS, far, among };
        advice_on(&[account], 72, 0)
    };
    assert_eq!(looking_up(ROWS, ROWS), only(AdviceKind::ScatteredLookups, "0"));
    assert_eq!(looking_up(ROWS / 100, ROWS), [], "they are in order");
    assert_eq!(looking_up(ROWS, ROWS * 100), [], "sorted, they would still be far apart");
    assert_eq!(looking_up(ROWS, 100), [], "the targets fit in the cache");
}

#[test]
fn sweeps_are_fused_only_where_that_is_allowed_and_helps() {
    let changed = |change: fn(&mut [Account; 3])| {
        let mut accounts =
            [sweeping(0, "Heat", 8), sweeping(1, "Other", 8), sweeping(2, "Heat", 8)];
        change(&mut accounts);
        advice_on(&accounts, 8, 0)
    };
    assert_eq!(changed(|_| {}), only(AdviceKind::FusableSweeps, "02"));
    assert_eq!(
        changed(|it| system(&mut it[1]).followers = vec![2]),
        only(AdviceKind::FusableSweeps, "012")
    );
    let with_senders = |it: &mut [Account; 3]| {
        system(&mut it[2]).parameters = format!(
            "(core::option::Option<shoal_ecs::Res<'_, u8>>, {QUERY}, shoal_ecs::Commands<'_>)"
        );
    };
    assert_eq!(changed(with_senders), only(AdviceKind::FusableSweeps, "02"));

    assert_eq!(changed(|it| system(&mut it[2]).segment = 1), [], "a sync point is between");
    assert_eq!(changed(|it| it[2].sweeps[0].census.archetypes[0].0 = 2), [], "the rows differ");
    assert_eq!(changed(|it| it[2].sweeps[0].loops = 2), [], "it sweeps twice");
    assert_eq!(changed(|it| it[2].lookups.by_handle.count = 1), [], "it reads other rows");
    let with_total = |it: &mut [Account; 3]| {
        system(&mut it[0]).parameters = format!("({QUERY}, shoal_ecs::ResMut<'_, u8>)");
    };
    assert_eq!(changed(with_total), []);
    let behind_another = |it: &mut [Account; 3]| {
        it[1].sweeps.clear();
        system(&mut it[1]).followers = vec![2];
    };
    assert_eq!(changed(behind_another), []);
}

#[test]
fn one_fix_for_many_systems_is_given_once() {
    let mut accounts = [sweeping(0, "Brain", 128), sweeping(1, "Brain", 128)];
    system(&mut accounts[1]).segment = 1;
    assert_eq!(advice_on(&accounts, 64, 60), only(AdviceKind::WideComponent, "01"));
}
