"""Put a second test form on the scale of the first, through their shared items, on simulated data."""

import urnest as un

model, shared = un.Rasch(), {"A": -1.0, "B": 0.0, "C": 1.0}
spring = model.simulate(2000, difficulty=shared | {"D": -0.5, "E": 0.5}, ability=un.Normal(0, 1), seed=1)
autumn = model.simulate(2000, difficulty=shared | {"F": 1.0, "G": 1.5}, ability=un.Normal(0.6, 1), seed=2)

first = model.fit(spring, seed=1)
anchors = {item: first.summary().loc[f"difficulty[{item}]", "mean"] for item in shared}
second = un.Rasch(anchors=anchors).fit(autumn, seed=1)

gain = second.abilities()["mean"].mean() - first.abilities()["mean"].mean()
print(f"Mean ability rose by {gain:.2f} logits. The simulation's rose by 0.6.")
second.report("linking.html", title="The autumn form")
