Knight:
  components:
    - &hp {type: Health, current: 5, max: 9}
    - Brain: {attack: !Volley [2, .5], ears: {sight: 1, smell: 2}, grudges: {elf: 1}, angry: true}
    - Buffered: {sight: 1, shape: {kind: Ball, radius: 2}, order: {kind: Go, with: {x: 1}}}
    - Span: [1, 9]
  children:
    sword: {extends: Sword, components: [{<<: *hp, max: 7}]}
Sword: {components: {Name: sword, Boss: ~, Tint: [1, 2, 3]}}
Veteran:
  extends: Knight
  without: [Span, sword]
  components: {Brain: {home: {1: 4}}, Buffered: {amounts: [1, {low: 1, top: 2}]}}
schedules:
  ai: {stages: [late], systems: [a, {name: b, stage: late, after: a, priority: -1}]}
