# A wave of rabies among foxes, from a seed with a sharp edge.
# The scaled model of Kallen, Arcuri and Murray (J Theor Biol 116, 1985): only rabid foxes wander.
space x in [0, 120]
time  t in [0, 60]
field S, I
param death = 0.5          # of the infected, over the rate of infection

S_t = -S*I
I_t = I_xx + S*I - death*I
S(x, 0) = 1
I(x, 0) = 0.2 if x < 5 else 0
I_x = 0 on boundary

output survivors = S(40, 60)        # behind the wave: S - death*log(S) = 1, so about 0.203
