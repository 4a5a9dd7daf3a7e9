# Reads the end of a log. Prints the cause's name, its description and the line that shows it. The
# symptoms come in the order in which they are trusted: NAME, SIGNS and DESCRIPTION, between tabs.
function shows(line, signs,  sign, part, i, j) {
  for (i = split(signs, sign, "|"); i > 0; i--) {
    j = split(sign[i], part, "*")
    while (j > 0 && index(line, part[j])) j--
    if (j == 0) return 1
  }
  return 0
}
function fits(line, name, signs) {
  if (tolower(line) ~ /warning/) return 0
  if (name != "python-exception") return shows(line, signs)
  if (line !~ /^( *[0-9]+: )?(\[rank[0-9]+\]: )?[A-Za-z_.]*[a-z](Error|Exception)(:|$)/) return 0
  return !shows(line, signs)
}
NF { lines[++count] = $0 }
END {
  known = split(ENVIRON["berth_symptoms"], symptoms, "\n")
  for (s = 1; s <= known; s++) {
    split(symptoms[s], symptom, "\t")
    for (i = count; i > 0; i--) {
      if (!fits(lines[i], symptom[1], symptom[2])) continue
      printf "%s\n%s\n%s\n", symptom[1], symptom[3], substr(lines[i], 1, 240)
      exit
    }
  }
  printf "\n\n%s\n", substr(lines[count], 1, 240)
}
