# Installs berth from a .deb, starts the controller, and joins the other hosts. Safe to repeat.
#   ansible-playbook -i inventory.ini -e package=/path/to/berth.deb berth.yml
- name: Install berth
  hosts: controller:compute:logins
  become: true
  tasks:
    - name: Copy the package
      ansible.builtin.copy:
        src: "{{ package }}"
        dest: /var/cache/berth.deb
        mode: "0644"

    - name: Install the package
      ansible.builtin.apt:
        deb: /var/cache/berth.deb

    - name: Put sbatch, qsub and bsub on users' PATH
      ansible.builtin.copy:
        content: |
          eval "$(berth env)"
        dest: /etc/profile.d/berth.sh
        mode: "0644"

- name: Start the controller
  hosts: controller
  become: true
  tasks:
    - name: Copy the site file
      ansible.builtin.copy:
        src: site.toml
        dest: /etc/berth/
        mode: "0644"

    # This also applies a changed site file. Its output has a token, so it is kept out of the log.
    - name: Run berth init
      ansible.builtin.command: berth init --site /etc/berth/site.toml --json
      register: init
      changed_when: (init.stdout | from_json).changed | default(false)
      failed_when: false
      no_log: true

    - name: Stop if that failed
      ansible.builtin.fail:
        msg: "{{ init.stderr }}"
      when: init.rc != 0

- name: Join the other hosts
  hosts: compute:logins
  become: true
  tasks:
    - name: Get a token
      ansible.builtin.command: berth invite {{ '--login' if 'logins' in group_names else '' }}
      delegate_to: "{{ groups.controller[0] }}"
      register: invitation
      changed_when: false
      no_log: true

    # The line is: berth join ADDRESS TOKEN. On standard input, other users cannot see the token.
    - name: Run berth join
      ansible.builtin.shell:
        cmd: BERTH_JOIN_TOKEN=$(cat) berth join {{ invitation.stdout.split()[2] | quote }} --json
        stdin: "{{ invitation.stdout.split()[3] }}"
      register: join
      changed_when: (join.stdout | from_json).changed | default(false)
