# The part of /opt/muster/lib for a toy: the functions that lib.sh and the check-in call.
# shellcheck disable=SC2154 # lib.sh sets the variables

has_data() { false; }
daemon_version() { :; }
is_whole() { [ -n "$(field TOY_NAME)" ]; }
take_answer() { say "playing as $(field TOY_NAME)"; }
rejoin() { ask_start; }
