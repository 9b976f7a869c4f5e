# The lines of `--trigger panda`. Copy and edit them: docs/trigger.md explains each word.
selections:
  # The tubes cannot tell muons from pions, so this takes any stiff pair.
  dimuon:
    combine: [mu+, mu-]
    cuts: [transverse_mass_gev > 1.5, quality > 0.3, probability > 0.01, target_chi2 < 25]
  whole_dimuon:
    from: dimuon
    cuts: [2.91 < mass_gev < 3.45]
  # Without a dip there is no mass, only this lower bound on it.
  flat_dimuon:
    from: dimuon
    cuts: [tracks_without_dip > 0, 2.3 < transverse_mass_gev < 3.4]
  # Electrons radiate before they reach the tubes, so their pairs need a wide window, and a dE/dx.
  electron:
    from: e
    cuts: [dedx_kev_per_cm > 0]
  dielectron:
    combine: [electron+, electron-]
    cuts: [2.2 < mass_gev < 3.6, transverse_mass_gev > 1.5, quality > 0.2, probability > 0.02, target_chi2 < 40]
  phi:
    combine: [K+, K-]
    cuts: [mass_gev < 1.1]
  # With a slow beam any four tracks balance, so they must look like kaons.
  both_phis:
    combine: [phi, phi]
    cuts: [missing_p_gev < 1, probability > 0.001]
  # What recoils against it has a phi's mass too.
  one_phi:
    from: phi
    cuts: [mass_gev < 1.04, 0.7 < missing_mass_gev < 1.3, quality > 0.5, probability > 0.01]
  any_lambda:
    from: [Lambda, anti_Lambda]
    cuts: [1.10 < mass_gev < 1.132]
  clear_lambda:
    from: any_lambda
    cuts: [quality > 0.8]
  # Chance pairs are mostly slow.
  fast_lambda:
    from: any_lambda
    cuts: [0.3 < quality <= 0.8, p_gev > 2.5]

lines:
  jpsi:
    from: [whole_dimuon, flat_dimuon, dielectron]
  phiphi:
    from: [both_phis, one_phi]
  lambda:
    from: [clear_lambda, fast_lambda]
  kshort:
    from: K0S
    cuts: [0.465 < mass_gev < 0.53, quality > 0.5, probability > 0.01]
  multiplicity:
    from: pi
    cuts: [quality > 0.5, target_chi2 < 20]
    at_least: 10
  unbiased:
    from: event
    prescale: 1000
