name: modernbert
