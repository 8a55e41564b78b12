//! Ids that become handles and links.

use serde::{Deserialize, Serialize};
use shoal_data::Table;
use shoal_ecs::{ComponentConfig, Relation, prelude::*};

use crate::support::*;

struct Knows;

impl Relation for Knows {
    const MANY_TARGETS: bool = true;
}

fn world_of(ids: u64) -> (World, Vec<Entity>) {
    let mut world = new_world();
    world.register_relation::<Knows>("Knows");
    let people = world.spawn_batch((0..ids).map(|id| (Id(id),))).collect();
    (world, people)
}

#[test]
fn an_id_may_be_that_of_a_later_row_or_of_an_entity_in_the_world() {
    let (mut world, old) = world_of(1);
    let table = Table::of::<(&Id, Option<&Partner>)>().link::<ChildOf>("parent").id::<Id>();
    let text = "id,partner,parent\n10,11,0\n11,10,12\n12,,\n";
    let new = table.import(&mut world, Folder::new().csv(text)).unwrap().rows;
    let partners = new.iter().map(|&it| world.get::<Partner>(it).ok().map(|it| it.0));
    assert!(partners.eq([Some(new[1]), Some(new[0]), None]));
    assert!(new.iter().map(|&it| world.relations::<ChildOf>().target(it)).eq([
        Some(old[0]),
        Some(new[2]),
        None
    ]));
    assert_eq!(csv_of(&table, &world), "id,partner,parent\n0,,\n12,,\n10,11,0\n11,10,12\n");

    assert_refused(
        &table,
        &mut world,
        "id,partner,parent\n20,99,\n",
        "row 2, column `partner`: no row or entity has the `Id` 99",
    );
    assert_refused(
        &table,
        &mut world,
        "id,partner,parent\n20,,21\n21,,20\n",
        "row 3, column `parent`: the link would close a cycle",
    );
    assert_refused(&Table::of::<&Partner>(), &mut world, "partner\n1\n", "needs an `id`");
    assert_refused(
        &table,
        &mut world,
        "id,partner,parent\n20,F4,\n",
        "holds the id `Id`, unless `id_in`",
    );
    let by_name = Table::of::<(&Name, &Id)>().id::<Name>();
    assert_refused(&by_name, &mut world, "name,id\n,30\n", "column `name`: it is empty");
    let to_names = Table::of::<&Partner>().id::<Name>();
    assert_refused(&to_names, &mut world, "partner\nAnn\n", "no entity has a `Name` yet");
}

#[test]
fn a_hook_sees_the_final_handle() {
    let mut world = new_world();
    let on_add = ComponentConfig::<Partner>::new()
        .on_add(|_, partner, commands| commands.insert(partner.0, (Tagged,)));
    world.configure(on_add).unwrap();
    let table = Table::of::<(&Id, Option<&Partner>)>().id::<Id>();
    let rows =
        table.import(&mut world, Folder::new().csv("id,partner\n1,3\n2,\n3,\n")).unwrap().rows;
    assert!(rows.iter().map(|&it| world.has::<Tagged>(it)).eq([false, false, true]));
}

#[test]
fn without_an_id_the_handles_serve_as_ids() {
    let (mut world, people) = world_of(3);
    world.despawn(people[0]).unwrap();
    world.insert_one(people[1], Partner(people[2])).unwrap();
    world.insert_one(people[2], Partner(people[0])).unwrap();
    let (table, folder) = (Table::of::<(Entity, &Id, &Partner)>(), Folder::new());
    for name in FORMATS {
        table.export(&world, folder.path(name)).unwrap();
        let mut copy = new_world();
        let rows = table.import(&mut copy, folder.path(name)).unwrap().rows;
        assert!(
            rows.iter().map(|&it| copy.get::<Partner>(it).unwrap().0).eq([rows[1], Entity::DEAD])
        );
    }
    let nameless = world.spawn(());
    world.insert_one(people[1], Partner(nameless)).unwrap();
    assert_says(
        table.id::<Id>().export(&world, folder.path("b.csv")),
        "column `partner`: it points at 0v2, which has no `Id`",
    );
    assert!(!folder.path("b.csv").exists());
}

#[test]
fn handles_anywhere_in_a_serde_type_go_by_ids_of_their_own_kind() {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Ties {
        home: Option<Entity>,
        friends: Vec<Entity>,
        debts: Vec<(Entity, u8)>,
    }
    let (mut world, people) = world_of(2);
    world.register::<Ties>("Ties").clone().serde();
    let home = world.spawn((Name("The Elms".into()),));
    let ties = Ties { home: Some(home), friends: people.clone(), debts: vec![(people[1], 5)] };
    world.spawn((ties.clone(),));
    let (table, folder) = (Table::of::<&Ties>().id::<Id>().id_in::<Name>("home"), Folder::new());
    assert_eq!(
        csv_of(&table, &world),
        "home,friends,debts\nThe Elms,\"[0,1]\",\"[[{\"\"$entity\"\":1},5]]\"\n"
    );
    for name in FORMATS {
        table.export(&world, folder.path(name)).unwrap();
        let rows = table.import(&mut world, folder.path(name)).unwrap().rows;
        assert!(rows.iter().all(|&row| world.get::<Ties>(row).unwrap() == &ties));
    }
}

#[test]
fn an_edge_list_gives_back_the_links_with_their_weights_and_order() {
    let (mut world, people) = world_of(50);
    let links = (0..400)
        .map(|it| (people[it * 7 % 50], people[(it * 11 + it / 50) % 50], it as f32 / 10.0));
    world.link_batch::<Knows>(links).unwrap();
    world.link_batch::<ChildOf>((1..50).rev().map(|it| (people[it], people[it / 4]))).unwrap();
    let folder = Folder::new();
    for name in FORMATS {
        let (mut copy, _) = world_of(50);
        for table in
            [Table::of_links::<Knows>().id::<Id>(), Table::of_links::<ChildOf>().id::<Id>()]
        {
            table.export(&world, folder.path(name)).unwrap();
            table.import(&mut copy, folder.path(name)).unwrap();
        }
        let seen = |world: &World, person| {
            let known =
                world.relations::<Knows>().outgoing(person).map(|it| (it.entity(), it.weight()));
            (Vec::from_iter(known), Vec::from_iter(world.relations::<ChildOf>().sources(person)))
        };
        assert_eq!(copy.relations::<Knows>().len(), 400);
        assert!(people.iter().all(|&person| seen(&copy, person) == seen(&world, person)), "{name}");
    }
    [3, 12].iter().for_each(|&it| _ = world.insert_one(people[it], Tagged));
    let between_tagged = Table::of_links::<ChildOf>().id::<Id>().filtered::<With<Tagged>>();
    assert_eq!(csv_of(&between_tagged, &world), "source,target,weight\n12,3,1.0\n");
}

#[test]
fn an_edge_list_that_would_lose_or_break_a_link_makes_none() {
    let (mut world, people) = world_of(5);
    world.link_batch::<ChildOf>([(people[1], people[2]), (people[2], people[3])]).unwrap();
    let (knows, tree) =
        (Table::of_links::<Knows>().id::<Id>(), Table::of_links::<ChildOf>().id::<Id>());
    for (table, rows, words) in [
        (&knows, "0,1,1\n0,2,1\n0,1,2", "row 4, column `target`: row 2 has the same link"),
        (&knows, "0,1,1\n0,9,1", "row 3, column `target`: no row or entity"),
        (&knows, "0,1,NaN", "column `weight`: a weight cannot be NaN"),
        (&knows, ",1,1", "column `source`: it is empty"),
        (&tree, "0,1,1\n0,2,1", "row 2 has this source too"),
        (&tree, "4,0,1\n3,1,1", "row 3, column `target`: the link would close a cycle"),
    ] {
        assert_refused(table, &mut world, &format!("source,target,weight\n{rows}\n"), words);
    }
    let sources = knows.import(&mut world, Folder::new().csv("Source,Target\n4,0\n")).unwrap().rows;
    assert_eq!(world.relations::<Knows>().weight(sources[0], people[0]), Some(1.0));
}
