//! The walls. They never change, so they are no part of the world.

use crate::state::Position;

pub const WIDTH: usize = 38;
pub const HEIGHT: usize = 20;
pub const START: Position = Position([19.5, 10.5]);

const ROWS: [&[u8; WIDTH]; HEIGHT] = [
    b"######################################",
    b"#           #                        #",
    b"#           #                        #",
    b"#           #              ##   ##   #",
    b"#                                    #",
    b"#                                    #",
    b"####   ######                        #",
    b"#               #      #             #",
    b"#                                    #",
    b"#                             #      #",
    b"#                             #      #",
    b"#    ##                       #      #",
    b"#    ##                              #",
    b"#               #      #             #",
    b"#                         ######   ###",
    b"#                         #          #",
    b"#        #######                     #",
    b"#                                    #",
    b"#                         #          #",
    b"######################################",
];

/// Everything outside the map is wall too.
pub fn is_wall(Position([x, y]): Position) -> bool {
    ROWS.get(y as usize).and_then(|row| row.get(x as usize)) != Some(&b' ')
}

pub fn centre_of(column: usize, row: usize) -> Position {
    Position([column as f32 + 0.5, row as f32 + 0.5])
}
