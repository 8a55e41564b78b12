//! A PNG of where the agents are.

use std::{error::Error, io::Write};

use shoal_ecs::World;

use crate::rules::{agent::Position, habitat::Habitat};

const PIXELS_PER_CELL: u32 = 3;
const LARGEST_SIDE: u32 = 1500;
/// From empty ground to the densest crowd.
const PALETTE: [[f32; 3]; 4] =
    [[6.0, 10.0, 28.0], [18.0, 88.0, 140.0], [70.0, 205.0, 180.0], [255.0, 250.0, 215.0]];
/// The multiple of the mean density that gets the palette's last colour.
const BRIGHTEST: f32 = 4.0;

pub fn write_density(world: &World, output: impl Write) -> Result<(), Box<dyn Error>> {
    let habitat = *world.resource::<Habitat>()?;
    let side = (habitat.side * PIXELS_PER_CELL).min(LARGEST_SIDE);
    let scale = side as f32 / habitat.side as f32;
    let pixel = |coordinate: f32| ((coordinate * scale) as u32).min(side - 1);
    let mut counts = vec![0_u32; (side * side) as usize];
    world.query::<&Position>().for_each(|position| {
        counts[(pixel(position.y) * side + pixel(position.x)) as usize] += 1;
    });

    let brightest = BRIGHTEST * world.len().max(1) as f32 / counts.len() as f32;
    let pixels: Vec<u8> = counts.iter().flat_map(|&n| colour(n as f32 / brightest)).collect();
    let mut encoder = png::Encoder::new(output, side, side);
    encoder.set_color(png::ColorType::Rgb);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&pixels)?;
    Ok(writer.finish()?)
}

fn colour(brightness: f32) -> [u8; 3] {
    let along = brightness.min(1.0) * (PALETTE.len() - 1) as f32;
    let index = (along as usize).min(PALETTE.len() - 2);
    let (from, to, share) = (PALETTE[index], PALETTE[index + 1], along - index as f32);
    std::array::from_fn(|channel| (from[channel] + (to[channel] - from[channel]) * share) as u8)
}
