//! What mail and claims refuse. The generated models check what they deliver.

use shoal_cluster::{forward_mail, plain_world, settle_claims};
use shoal_ecs::{ClaimReader, ClaimWriter, MailReader, MailWriter, Uid, prelude::*};

use crate::support::*;

fn write(agents: Query<&Uid>, mut mail: MailWriter<u32>) {
    agents.iter().for_each(|&me| mail.send_from(me, Uid(0), 1));
}

fn read(_: MailReader<u32>) {}

fn claim(agents: Query<Entity>, mut claims: ClaimWriter<u32>) {
    agents.iter().for_each(|me| claims.claim(me, 1, 0));
}

fn collect(_: ClaimReader<u32>) {}

#[track_caller]
fn assert_schedule_refused(phrases: &[&str], fill: fn(&mut Schedule) -> &mut Schedule) {
    assert_always_refused(phrases, |model, _| {
        fill(&mut model.schedule);
        Ok(())
    });
}

#[test]
fn letters_and_claims_must_be_carried_between_writer_and_reader() {
    let mail =
        ["system `read` would get only this rank's letters from `write`", "`forward_mail::<u32>`"];
    assert_schedule_refused(&mail, |it| it.add_sequence((write, read)));
    assert_schedule_refused(&mail, |it| it.add_sequence((forward_mail::<u32>, write, read)));
    assert_schedule_refused(&mail, |it| it.add_sequence((write, read, forward_mail::<u32>)));
    assert_schedule_refused(&mail, |it| it.add_sequence((write, forward_mail::<u8>, read)));
    assert_schedule_refused(&mail, |it| it.add_sequence((write, settle_claims::<u32>, read)));

    let claims = [
        "system `collect` would get only this rank's claims from `claim`",
        "`settle_claims::<u32>`",
    ];
    assert_schedule_refused(&claims, |it| it.add_sequence((claim, collect)));
    assert_schedule_refused(&claims, |it| it.add_sequence((settle_claims::<u32>, claim, collect)));
    assert_schedule_refused(&claims, |it| it.add_sequence((claim, forward_mail::<u32>, collect)));
}

#[test]
fn a_carrier_is_no_writer() {
    let mail: fn(&mut Schedule) -> &mut Schedule =
        |it| it.add_sequence((forward_mail::<u32>, read));
    let claims: fn(&mut Schedule) -> &mut Schedule =
        |it| it.add_sequence((write, settle_claims::<u32>, collect, claim));
    for (fill, phrases) in [
        (mail, ["`read` would never get any letters", "`MailWriter<u32>`"]),
        (claims, ["`collect` would never get any claims", "`ClaimWriter<u32>`"]),
    ] {
        assert_schedule_refused(&phrases, fill);
        let plain = plain_world(|_| {
            let mut schedule = Schedule::new();
            fill(&mut schedule);
            Ok((World::new(), schedule))
        });
        assert_says(&plain.unwrap_err().to_string(), &phrases);
    }
}

/// A letter within a rank goes to whoever had the `Uid` when it was sent, and one that is forwarded to
/// whoever has it then.
#[test]
fn letters_must_be_forwarded_before_anyone_is_born_or_dies() {
    assert_schedule_refused(&["from `write`", "sync point", "`forward_mail::<u32>`"], |schedule| {
        schedule.add_stage("later").add(write).add(write.named("again").in_stage("later"));
        schedule.add(forward_mail::<u32>.in_stage("later")).add(read.in_stage("later"))
    });
}

#[test]
fn letters_must_be_signed() {
    fn unsigned(mut mail: MailWriter<u32>) {
        mail.send(Uid(0), 1);
    }
    assert_schedule_refused(&["letters of type `u32`", "`send_from`"], |schedule| {
        schedule.add_sequence((unsigned, forward_mail::<u32>, read))
    });
}

#[test]
fn a_winner_has_no_handle_to_give() {
    fn ask(claims: ClaimReader<u32>) {
        claims.winner(1);
    }
    assert_schedule_refused(&["`winner` cannot name it", "visit the claimants"], |schedule| {
        schedule.add_sequence((claim, settle_claims::<u32>, ask))
    });
}

#[test]
fn a_claimant_needs_a_uid() {
    fn for_nobody(mut claims: ClaimWriter<u32>) {
        claims.claim(Entity::DEAD, 1, 0);
    }
    assert_schedule_refused(
        &["a `u32` is claimed for an entity that is dead or has no `Uid`"],
        |schedule| schedule.add_sequence((for_nobody, settle_claims::<u32>, collect)),
    );
}

#[test]
fn a_prize_of_no_bytes_has_one_winner_though_claims_come_in_two_rounds() {
    fn round<const PARITY: u64>(agents: Query<(Entity, &Uid)>, mut claims: ClaimWriter<()>) {
        for (me, uid) in agents.iter().filter(|it| it.1.0 % 2 == PARITY) {
            claims.claim(me, (), uid.0.abs_diff(if PARITY == 0 { 4 } else { 45 }) + 1 - PARITY);
        }
    }
    fn crown(mut agents: Query<Entity>, claims: ClaimReader<()>, mut commands: Commands) {
        claims.par_for_each_with(&mut agents, &mut commands, |commands, me, outcomes| {
            if outcomes[0].won {
                commands.insert_one(me, true);
            }
        });
    }
    let winners = results(3, |rank| {
        let mut model = Model::new(&rank);
        let settle = settle_claims::<()>;
        model.schedule.add_sequence((round::<0>, settle, round::<1>, settle.named("again"), crown));
        let cluster = model.run(rank, 1)?;
        Ok(Vec::from_iter(cluster.world().query::<(&Uid, &bool)>().iter().map(|it| it.0.0)))
    });
    assert_eq!(winners.concat(), [45]);
}
