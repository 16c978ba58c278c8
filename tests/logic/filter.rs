// SPDX-License-Identifier: GPL-2.0

//! The address lists and the two bit tables.

use proptest::{collection::vec, prelude::*};
use std::collections::BTreeSet;

use crate::{
    logic::{
        frame::Address,
        rx::filter::{multicast_hash, Addresses, Table},
    },
    support::property::for_all,
};

fn table(bits: &[u16]) -> Table {
    let mut table = Table::EMPTY;
    bits.iter().for_each(|&bit| table.set(bit, true));
    table
}

fn bits_of(table: &Table) -> BTreeSet<u16> {
    (0..4096)
        .filter(|&bit| table.0[usize::from(bit >> 5)] >> (bit & 31) & 1 == 1)
        .collect()
}

/// With `RCTL.MO` at zero, the card looks up bits 47:36 of the address as it arrives.
fn hash(address: &Address) -> u16 {
    let bit = |n: usize| u16::from(address[n / 8] >> (n % 8) & 1);
    (36..48).map(|n| bit(n) << (n - 36)).sum()
}

#[test]
fn the_hash_is_the_top_twelve_bits() {
    assert_eq!(multicast_hash(&[0x12, 0x34, 0x56, 0x78, 0x9a, 0xbc]), 0xbc9);
    for_all(any::<Address>(), |address| {
        assert_eq!(multicast_hash(&address), hash(&address))
    });
}

#[test]
fn a_table_is_a_set_of_twelve_bit_numbers() {
    let bit = || prop_oneof![0..40u16, any::<u16>()];
    for_all(
        (vec((bit(), any::<bool>()), 0..40), vec(0..4096u16, 0..8)),
        |(changes, merged)| {
            let (mut actual, mut expected) = (Table::EMPTY, BTreeSet::new());
            for (bit, value) in changes {
                actual.set(bit, value);
                expected.remove(&(bit & 0xfff));
                expected.extend(value.then_some(bit & 0xfff));
            }
            actual.merge(&table(&merged));
            expected.extend(merged);
            assert_eq!(bits_of(&actual), expected);
        },
    );
}

#[test]
fn the_card_ends_up_with_the_table_even_if_odd_writes_damage_it() {
    let bits = || vec(0..4096u16, 0..60);
    for_all(
        (bits(), bits(), any::<[bool; 2]>()),
        |(old, new, [known, faulty])| {
            let (old, new) = (table(&old), table(&new));
            let (mut card, mut written) = (old.clone(), Vec::new());
            new.write_changes(known.then_some(&old), faulty, |index, word| {
                card.0[index] = word;
                if faulty && index % 2 == 1 {
                    card.0[index - 1] = 0xdead_beef;
                }
                written.push(index);
            });
            assert_eq!(card, new);

            // Bridges merge only ascending writes.
            let changed = |index: usize| !known || old.0[index] != new.0[index];
            let needed = |&index: &usize| changed(index) || (faulty && changed(index | 1));
            assert_eq!(written, (0..128).rev().filter(needed).collect::<Vec<_>>());
        },
    );
}

/// Lists from so small a pool that addresses stay, leave, repeat and share a hash.
fn lists(first_byte: u8) -> impl Strategy<Value = Vec<Address>> {
    let address = (0..30u8).prop_map(move |n| [first_byte, 0, 0x5e, 0, n << 3, n / 8]);
    vec(address, 0..26)
}

#[test]
fn every_listed_address_is_received_and_no_stale_one() {
    for_all(vec((lists(2), lists(1)), 1..5), |updates| {
        let mut addresses = Addresses::NONE;
        for (unicast, multicast) in updates {
            let before = addresses.exact;
            addresses.update(unicast.iter().copied(), multicast.iter().copied());
            let (unicast, multicast) =
                (BTreeSet::from_iter(unicast), BTreeSet::from_iter(multicast));

            let exact: BTreeSet<_> = addresses.exact.into_iter().flatten().collect();
            assert!(exact.is_subset(&(&unicast | &multicast)));
            assert_eq!(exact.len(), (unicast.len() + multicast.len()).min(14));
            assert_eq!(exact.intersection(&unicast).count(), unicast.len().min(14));
            assert_eq!(addresses.unicast_overflow, unicast.len() > 14);
            assert_eq!(
                bits_of(&addresses.hashed),
                multicast.difference(&exact).map(hash).collect()
            );

            for (old, new) in before.into_iter().zip(addresses.exact) {
                let stays = old.is_some_and(|old| unicast.contains(&old) || exact.contains(&old));
                assert!(!stays || old == new, "{old:?} lost its entry");
            }
        }
    });
}

#[test]
fn every_id_but_zero_is_a_vlan() {
    for id in 0..4096 {
        let mut table = Table::EMPTY;
        table.set(0, true);
        table.set(id, true);
        assert_eq!(table.has_vlans(), id != 0);
    }
}
