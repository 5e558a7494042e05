add_library(tessera_residency STATIC
  admission.cc
  atlas_budget.cc
  core.cc
  core_fills.cc
  eviction_policy.cc
  forecast/history.cc
  forecast/race.cc
  forecast/return_model.cc
  forecast/shape_cache.cc
  guarantees.cc
  ledger.cc
  lru_policy.cc
  slot_pool.cc
  views.cc)
target_link_libraries(tessera_residency PUBLIC tessera_common absl::flat_hash_set)
