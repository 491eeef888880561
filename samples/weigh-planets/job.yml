description: Weighs planets from the orbits of their moons, by Kepler's third law.
code: src
command: python weigh.py --moons ${{inputs.moons}} --out ${{outputs.masses}}
inputs:
  moons:
    type: uri_folder
    path: moons
    profile: small-files
outputs:
  masses:
    type: uri_folder
    name: planet-masses
environment:
  image: library/python:3.12
